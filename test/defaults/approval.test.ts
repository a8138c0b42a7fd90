import fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { withPacks } from "../skills/pack-project.ts";
import { installedProject } from "../support/docs.ts";
import { mockServer } from "../support/endpoints.ts";
import { open, project, skill } from "../support/project.ts";
import { as, outcomeOf } from "./support.ts";

const WAITS = "APPROVAL_REQUIRED";

async function guarded(approval, parameters = { type: "object" }) {
  const { skills } = await open(project([]));
  skills.register(skill("pay", { parameters, approval, run: (args) => args }));
  return { skills, pay: async (args, claims) => outcomeOf(await skills.call("pay", args, as(claims))) };
}

const [giftcard, book] = [{ kind: "giftcard" }, { kind: "book" }];

test.each([
  ["args.amount > 50 and caller.claims.role != 'manager'", { amount: 1e6 }, {}, WAITS],
  ["args.amount > 50 and caller.claims.role != 'manager'", { amount: 1e6 }, { role: "" }, WAITS],
  ["args.amount > 50 and caller.claims.role != 'manager'", { amount: 1e6 }, { role: "manager" }, "ok"],
  ["args.amount > 50 and caller.claims.role != 'manager'", { amount: 5 }, {}, "ok"],
  ["args.env = 'prod'", {}, {}, WAITS],
  ["args.env = 'prod'", { env: null }, {}, WAITS],
  ["args.env != null", { env: null }, {}, "ok"],
  ["(args.env ?? 'dev') = 'prod'", {}, {}, "ok"],
  ["(args.env ?? 'prod') = 'prod'", { env: null }, {}, WAITS],
  ["$not($exists(args.ticket))", { ticket: null }, {}, WAITS],
  ["(args.env ?: 'dev') = 'prod'", { env: null }, {}, "ok"],
  ["(args.env ?: 'dev') = 'prod'", {}, {}, "ok"],
  ["(args.env ? args.env : 'dev') = 'prod'", {}, {}, WAITS],
  ["$exists(args.force)", {}, {}, "ok"],
  ["args.items.kind = 'giftcard'", { items: [giftcard, giftcard] }, {}, WAITS],
  ["args.items.kind = 'giftcard'", { items: [book] }, {}, "ok"],
  ["args.kinds = 'giftcard'", { kinds: ["giftcard"] }, {}, WAITS],
  ["args.items.kind in ['giftcard']", { items: [giftcard, book] }, {}, WAITS],
  ["'giftcard' in args.items.kind", { items: [book, book] }, {}, "ok"],
  ["'giftcard' in args.items.kind", { items: [book, {}] }, {}, WAITS],
  ["$count(args.items[kind = 'giftcard']) > 0", { items: [book, book] }, {}, "ok"],
  ["$sum(args.items.price) > 50", { items: [{ price: 1 }, {}] }, {}, WAITS],
  ["$lookup(args, 'env') = 'prod'", {}, {}, WAITS],
])("{{%s}} with %j and the claims %j gives %s", async (condition, args, claims, outcome) => {
  const { pay } = await guarded({ if: `{{${condition}}}` });
  expect(await pay(args, claims)).toBe(outcome);
});

test.each([
  ["a default", z.string().default("prod"), {}, WAITS],
  ["a harmless default", z.string().default("dev"), {}, "ok"],
  ["a transform", z.string().toLowerCase(), { env: "Prod" }, WAITS],
  ["a transform that hides what was sent", z.string().toUpperCase(), { env: "prod" }, WAITS],
  ["a value that JSON lacks", z.string().transform((text) => new Set([text])), { env: "dev" }, WAITS],
])("approval sees the arguments as zod parsed them: %s", async (_, env, args, outcome) => {
  const { pay } = await guarded({ if: "{{args.env = 'prod'}}" }, z.object({ env }));
  expect(await pay(args)).toBe(outcome);
});

test.each(["??", "?:"])(
  "an argument that zod parses into a non-JSON value is not treated as absent, with %s",
  async (or) => {
    const envs = z.string().transform((text) => new Set(text.toLowerCase().split(",")));
    const parameters = z.object({ envs, amount: z.number().optional() });
    const byEnv = await guarded({ if: `{{'prod' in (args.envs ${or} [])}}` }, parameters);
    expect(await byEnv.pay({ envs: "Prod" })).toBe(WAITS);
    const { skills } = await open(project([]));
    skills.register(skill("pay", { parameters, approval: { if: "{{args.amount > 50}}" }, run: () => "paid" }));
    expect((await skills.call("pay", { envs: "Prod", amount: 5 })).result).toBe("paid");
  },
);

test("approval sees the arguments as zod parsed them in a worker too", async () => {
  const place = installedProject();
  place.save({ include: ["a.skill.ts"], skills: [] });
  place.write(
    "a.skill.ts",
    `import { z } from "zod";
    export default { name: "deploy", description: "Deploy", isolation: "worker", approval: { if: "{{args.env = 'prod'}}" },
      parameters: z.object({ env: z.string().toLowerCase().default("prod") }), run: ({ env }) => env };`,
  );
  const { skills } = await open(place);
  for (const args of [{}, { env: "Prod" }]) expect(outcomeOf(await skills.call("deploy", args))).toBe(WAITS);
  expect((await skills.call("deploy", { env: "Dev" })).result).toBe("dev");
});

test.each([
  ["$not(approver.claims.org != caller.claims.org)", {}, { org: "acme" }, false],
  ["$not(approver.claims.role = 'intern')", {}, {}, false],
  ["$not(approver.claims.role = 'intern')", {}, { role: "lead" }, true],
  ["approver.claims.groups != 'interns'", {}, { groups: ["interns", "staff"] }, false],
  ["approver.claims.role = 'lead' or approver.name = 'lan'", {}, {}, true],
])("by {{%s}}, for a caller with %j and an approver with %j, admits: %s", async (by, ofCaller, ofApprover, admits) => {
  const { skills } = await guarded({ by: `{{${by}}}` });
  const { job } = await skills.call("pay", {}, as(ofCaller));
  const approved = await skills.jobs.approve(job.id, as(ofApprover, "lan")).catch(() => undefined);
  expect(approved !== undefined).toBe(admits);
});

test("shells wait for approval unless an override says otherwise", async () => {
  const needing = async (overrides) => {
    const { skills } = await open(withPacks(["shell", "terminal"], { overrides }));
    const names = skills.list().flatMap(({ name, approval }) => (approval ? name : []));
    return [names, outcomeOf(await skills.call("bash", { command: "true" }))];
  };
  expect(await needing({})).toEqual([["bash", "terminal_open", "terminal_send"], WAITS]);
  expect(await needing({ bash: { approval: false } })).toEqual([["terminal_open", "terminal_send"], "ok"]);
});

const value = fc.constantFrom("a", "b", 1, 100, true, ["a", "b"]);
const values = fc.record({ x: value, y: value });
const read = fc.constantFrom("args.x", "args.y", "caller.claims.x", "caller.claims.y");
const operand = fc.oneof(
  read,
  fc.constantFrom("'a'", "50"),
  fc.tuple(fc.constantFrom("$count", "$string", "$boolean"), read).map(([name, path]) => `${name}(${path})`),
  read.map((path) => `(${path} & '')`),
);
const joined = (...parts) => fc.tuple(...parts).map((each) => `(${each.join(" ")})`);
const { condition } = fc.letrec((tie) => ({
  condition: fc.oneof(
    { maxDepth: 2 },
    joined(operand, fc.constantFrom("=", "!=", ">", "in"), operand),
    tie("condition").map((inner) => `$not(${inner})`),
    joined(tie("condition"), fc.constantFrom("and", "or"), tie("condition")),
    fc.tuple(tie("condition"), tie("condition"), tie("condition")).map(([a, b, c]) => `(${a} ? ${b} : ${c})`),
  ),
}));

test("removing a claim or an argument never turns FORBIDDEN or a wait into a run", async () => {
  const { url } = await mockServer(() => ({}));
  const claim = fc.constantFrom("caller.claims.x", "caller.claims.y", "caller.claims.z", "'fixed'");
  const record = fc.record({ if: condition, header: claim, bound: claim }).map((chosen) => ({
    parameters: { type: "object" },
    approval: { if: `{{${chosen.if}}}` },
    bind: { tenant: `{{${chosen.bound}}}` },
    http: { url, headers: { sudo: `{{${chosen.header}}}` } },
  }));
  const records = fc.sample(record, { seed: 1, numRuns: 80 }).map((fields, index) => skill(`s${index}`, fields));
  const { skills } = await open(project(records));
  const seen = new Set();
  const holds = async ({ name }, args, claims, blank) => {
    const before = outcomeOf(await skills.call(name, args, as(claims)));
    seen.add(before);
    if (before !== WAITS && before !== "FORBIDDEN") return;
    for (const key of ["x", "y"]) {
      expect(outcomeOf(await skills.call(name, { ...args, [key]: undefined }, as(claims)))).not.toBe("ok");
      expect(outcomeOf(await skills.call(name, args, as({ ...claims, [key]: blank })))).not.toBe("ok");
    }
  };
  const blank = fc.constantFrom(undefined, null, "", []);
  await fc.assert(fc.asyncProperty(fc.constantFrom(...records), values, values, blank, holds), {
    seed: 1,
    numRuns: 300,
  });
  expect(seen).toEqual(new Set(["ok", WAITS, "FORBIDDEN"]));
});
