import { expect, test } from "vitest";
import { says, scriptedModel } from "../support/endpoints.ts";
import { skill } from "../support/project.ts";
import { echo, serveTeam, teamProject } from "./team.ts";

const withCode = (code) =>
  teamProject(
    {
      include: [{ from: "pack.json", prefix: "eu_" }],
      skills: [echo("hold", { command: { argv: ["echo", "ours"] } })],
    },
    {
      files: {
        "pack.json": { skills: [echo("hold"), skill("start", { entry: "start.mjs", uses: ["hold"] })] },
        "start.mjs": `export const run = (_, ctx) => ${code};`,
      },
    },
  );

test("a pack's inner agent gets the pack's skill, and not ours of that name", async () => {
  const model = await scriptedModel(says("Done"));
  const { acme } = await serveTeam(withCode('ctx.agent.run({ prompt: "Hold it", skills: ["hold"] })'), model.env);
  await acme.call("eu_start");
  expect(model.requests[0].body.tools.map((tool) => tool.function.name)).toEqual(["eu_hold"]);
});

test("a pack's ctx.skills.call reaches the pack's skill, and not ours of that name", async () => {
  const { acme } = await serveTeam(withCode('ctx.skills.call("hold", {})'));
  expect((await acme.call("eu_start")).result).toBe("hold\n");
});

test("a pack that has renamed its exploring skill can be mapped to our database", async () => {
  const pack = {
    connections: { db: { sql: "sqlite:theirs.db", explore: true } },
    overrides: { db_query: { name: "ask" } },
    skills: [skill("one", { steps: [{ id: "asked", skill: "ask", args: { sql: "select 1 as n" } }] })],
  };
  const base = {
    include: [{ from: "pack.json", prefix: "eu_", connections: { db: "shop" } }],
    connections: { shop: { sql: "sqlite:shop.db", explore: true } },
  };
  const { acme } = await serveTeam(teamProject(base, { files: { "pack.json": pack, "shop.db": "" } }));
  expect((await acme.call("eu_one")).result.rows).toEqual([{ n: 1 }]);
});

test("an Agent Skill that a prefix takes out of skills/list is reported", async () => {
  const files = { "pdf/SKILL.md": "---\nname: pdf\ndescription: Read a PDF\n---\nOpen it." };
  const { skills } = await serveTeam(teamProject({ include: [{ from: "pdf/SKILL.md", prefix: "doc-" }] }, { files }));
  expect((await skills.check()).map(({ message }) => message).join()).toContain("skills/list");
});
