import { expect, test } from "vitest";
import { says, scriptedModel } from "../support/endpoints.ts";
import { open } from "../support/project.ts";
import { withPacks } from "./pack-project.ts";
import { threadPackSuite } from "./thread-packs-suite.ts";

threadPackSuite(async () => ({}));

test("a subagent answers even where there can be no database", async () => {
  const place = withPacks(["agent"], {}, { ".data": "a file in the folder's place" });
  const { skills } = await open(place, (await scriptedModel(says("42"))).env);
  expect((await skills.call("subagent", { prompt: "6 × 7" })).result).toEqual({ stop_reason: "done", text: "42" });
});
