import { once } from "../util/async.ts";
import { require } from "../util/package.ts";

/** Loaded with the database, since it would add half to the time of a start. */
export const kysely = once(() => require("kysely") as typeof import("kysely"));
