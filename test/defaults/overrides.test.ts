import { expect, test } from "vitest";
import { installedProject } from "../support/docs.ts";
import { cli, open, project, skill } from "../support/project.ts";
import { as, FILES, handler, outcomeOf, problemsOf } from "./support.ts";

const [tenant, user] = ["{{caller.claims.org}}", "{{caller.name}}"];
const mei = as({ org: "acme" });
const withPack = (main, pack, files) =>
  project({ include: ["pack.json"], skills: [], ...main }, { ...FILES, "pack.json": pack, ...files });

test("bind merges by argument, across a record, a pattern and a name", async () => {
  const overrides = { "crm_*": { bind: { tenant } }, crm_mine: { bind: { user } } };
  const { skills } = await open(withPack({ overrides }, { skills: [handler("crm_mine", { bind: { region: "cn" } })] }));
  const { result } = await skills.call("crm_mine", { tenant: "other", user: "other", region: "other" }, mei);
  expect(result).toEqual({ tenant: "acme", user: "mei", region: "cn" });
});

test("a pattern gives its file's own skills the approval and bound arguments that they lack, and nothing else", async () => {
  const own = [
    handler("delete_user"),
    handler("delete_draft", { approval: false, bind: { tenant: "own" } }),
    handler("delete_small", { approval: { if: "{{false}}" } }),
  ];
  const overrides = { "delete_*": { approval: true, bind: { tenant }, description: "Changed" } };
  const scopes = { desk: { skills: [handler("delete_ticket")] } };
  const { skills } = await open(project({ skills: own, overrides, scopes }, FILES));
  expect((await skills.call("delete_user", {}, mei)).job).toMatchObject({
    state: "awaiting_approval",
    args: { tenant: "acme" },
  });
  expect(outcomeOf(await skills.scope("desk").call("delete_ticket", {}, mei))).toBe("APPROVAL_REQUIRED");
  expect((await skills.call("delete_draft", {}, mei)).result).toEqual({ tenant: "own" });
  expect((await skills.call("delete_small", {}, mei)).result).toEqual({ tenant: "acme" });
  expect(skills.get("delete_user").description).toBe("The delete_user skill");
  expect(await problemsOf(skills)).toEqual([]);
});

test("a pattern guards a skill by its new name too, and never reaches the file that includes it", async () => {
  const pack = { skills: [handler("remove"), handler("pack_a")], overrides: { "*_a": { approval: true } } };
  const overrides = { remove: { name: "delete_row" }, "delete_*": { approval: true } };
  const { skills } = await open(withPack({ skills: [handler("main_a")], overrides }, pack));
  expect(skills.list().flatMap(({ name, approval }) => (approval ? name : []))).toEqual(["delete_row", "pack_a"]);
  expect(await problemsOf(skills)).toEqual([]);
});

test("an override that binds what a zod schema would drop makes the skill unavailable", async () => {
  const place = installedProject();
  place.save({ include: ["a.skill.ts"], skills: [], overrides: { "*": { bind: { tenant } } } });
  place.write(
    "a.skill.ts",
    `import { z } from "zod"; export default { name: "orders", description: "Orders", parameters: z.object({}), run: () => "all" };`,
  );
  const { skills } = await open(place);
  expect(outcomeOf(await skills.call("orders", {}, mei))).toBe("SKILL_UNAVAILABLE");
  expect(await problemsOf(skills)).toEqual([expect.stringContaining('"tenant" is bound, and "parameters" lacks it')]);
});

test("a pack's own steps, handlers and mocks still resolve a skill that was renamed", async () => {
  const orders = (whose) => skill("orders", { command: { argv: ["printf", whose] } });
  const steps = [{ id: "a", skill: "orders" }];
  const examples = [{ args: {}, mocks: { skills: { orders: { result: "mocked" } } }, result: "mocked" }];
  const pack = {
    include: ["orders.json"],
    skills: [skill("report", { steps, examples }), skill("nested", { entry: "b.mjs", uses: ["orders"] })],
  };
  const main = { skills: [orders("ours"), skill("own", { steps })], overrides: { orders: { name: "acme_orders" } } };
  const files = {
    "orders.json": { skills: [orders("theirs")] },
    "b.mjs": "export const run = (_, ctx) => ctx.call('orders')",
  };
  const { skills, root } = await open(withPack(main, pack, files));
  const results = await Promise.all(["report", "nested", "own"].map((name) => skills.call(name)));
  expect(results.map(({ result }) => result)).toEqual(["theirs", "theirs", "ours"]);
  expect((await cli(["test", "report"], { cwd: root })).code).toBe(0);
});
