import { afterAll, expect, test } from "vitest";
import { factsOf, mcpClient } from "../support/mcp.ts";
import { startPostgres } from "../support/postgres.ts";
import { serve } from "../support/project.ts";
import { KEYS, waitingProject, waitingSuite } from "./waiting-suite.ts";

const postgres = await startPostgres();
afterAll(() => postgres.remove());

waitingSuite(() => postgres.newDatabase());

test("a truncated result can be read in full on another replica, only by its caller", async () => {
  const [place, env] = [waitingProject(), { ...KEYS, ...(await postgres.newDatabase()) }];
  const [one, two] = [await serve(place, env), await serve(place, env)];
  const cut = await (await mcpClient("2026", one.as("desk-key"))).call("long");
  const read = async (key) =>
    (await mcpClient("2026", two.as(key))).client.readResource({ uri: factsOf(cut).whole[0] });
  await expect(read("shop-key")).rejects.toThrow(/not found/i);
  expect((await read("desk-key")).contents[0].text).toBe(cut.structuredContent);
});
