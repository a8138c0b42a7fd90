import { once } from "../util/async.ts";
import { packageVersion } from "../util/package.ts";

export const serverInfo = once(() => ({ name: "skill-dispatcher", version: packageVersion() }));
