import { expect, test } from "vitest";
import { object, open, project, skill } from "../support/project.ts";
import { pythonWith } from "../support/python.ts";
import { as, outcomeOf, TEXT } from "./support.ts";

const env = { SKILLS_PYTHON: pythonWith("pydantic") };
const source = `import os
from decimal import Decimal
from typing import Annotated
from pydantic import AfterValidator, BaseModel, Field

class Order(BaseModel):
    amount: Decimal

class Transfer(BaseModel):
    amount: Decimal = Field(Decimal(100), exclude=True)
    env: str = Field("prod", serialization_alias="Env")
    fee: int = Field(0, validation_alias="cents")

def transfer(it: Transfer): return "sent"
def plain(status=None): return status
def hinted(status: str = ""): return status
def deploy(env: Annotated[str, AfterValidator(str.lower)] = "PROD".lower()): return env
def tag(env: Annotated[str, AfterValidator(lambda text: object())]): return "tagged"
def pay(order: Order): return "paid"
def where(ctx): return ctx.paths.workspace
`;
const python = (name, fields) => skill(name, { entry: `a.py:${name}`, ...fields });
const openWith = (...records) => open(project(records, { "a.py": source }), env);

test.each(["plain", "hinted"])("a %s function never runs without an argument that was sent", async (name) => {
  const { skills } = await openWith(python(name, { parameters: object({ status: TEXT, owner: TEXT }) }));
  expect((await skills.call(name, { state: "open" })).error.message).toContain('Did you mean "status"');
  expect((await skills.call(name, { owner: "mei" })).error.message).toContain("owner");
  expect((await skills.call(name, { status: "open" })).result).toBe("open");
});

test("approval sees the arguments as Python converted them", async () => {
  const { skills } = await openWith(
    python("deploy", { parameters: object({ env: TEXT }), approval: { if: "{{args.env = 'prod'}}" } }),
    python("tag", { parameters: object({ env: TEXT }), approval: { if: "{{(args.env ?? 'dev') = 'prod'}}" } }),
    python("pay", { parameters: object({ order: {} }), approval: { if: "{{args.order.amount > 50}}" } }),
  );
  const outcomes = [
    await skills.call("deploy", {}),
    await skills.call("tag", { env: "Prod" }),
    await skills.call("deploy", { env: "Prod" }),
    await skills.call("pay", { order: { amount: "500.00" } }),
  ];
  expect(outcomes.map(outcomeOf)).toEqual(Array(4).fill("APPROVAL_REQUIRED"));
  expect((await skills.call("deploy", { env: "Dev" })).result).toBe("dev");
  expect((await skills.call("pay", { order: { amount: 19.99 } })).result).toBe("paid");
});

test.each([
  ["(args.it.amount ?? 0) > 50", {}, "APPROVAL_REQUIRED"],
  ["(args.it.amount ?? 0) > 50", { amount: "500" }, "APPROVAL_REQUIRED"],
  ["(args.it.env ?? 'dev') = 'prod'", {}, "APPROVAL_REQUIRED"],
  ["args.it.cents > 5000", { cents: 1 }, "ok"],
])("{{%s}} reads a model's fields as the function does, for %j", async (condition, it, outcome) => {
  const { skills } = await openWith(
    python("transfer", { parameters: object({ it: {} }), approval: { if: `{{${condition}}}` } }),
  );
  expect(outcomeOf(await skills.call("transfer", { it }))).toBe(outcome);
});

test("a tenant has its own workspace in Python too", async () => {
  const { skills, path } = await openWith(python("where"));
  expect((await skills.call("where", {}, as({}))).result).toContain(path(".data/workspaces/"));
  expect((await skills.call("where")).result).toBe(path("workspace"));
});
