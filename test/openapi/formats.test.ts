import { expect, test } from "vitest";
import { cli, object, open, project, skill } from "../support/project.ts";

test("generators' formats are imported with no warning", async () => {
  const formats = { count: ["integer", "uint32"], price: ["string", "decimal"], shop: ["string", "shop-id"] };
  const parameters = Object.entries(formats).map(([name, [type, format]]) => ({
    name,
    in: "query",
    schema: { type, format },
  }));
  const paths = { "/orders": { get: { operationId: "orders", summary: "List orders", parameters } } };
  const document = { openapi: "3.0.3", info: { title: "Shop" }, servers: [{ url: "http://127.0.0.1" }], paths };
  const place = project({ include: ["shop.json"] }, { "api.json": document });
  await cli(["import", "openapi", "api.json", "--out", "shop.json"], { cwd: place.root });
  const { skills } = await open(place);
  expect(await skills.check()).toEqual([]);
  expect(skills.list()[0].parameters.properties).toEqual({
    count: { type: "integer", format: "uint32" },
    price: { type: "string", format: "decimal" },
    shop: { type: "string", description: "Format: shop-id." },
  });
});

const taking = (schema) =>
  open(
    project([skill("a", { entry: "a.mjs", parameters: object({ n: schema }) })], {
      "a.mjs": "export const run = ({ n }) => n;",
    }),
  );

test.each([
  ["int8", -128, 127],
  ["int16", -32_768, 32_767],
  ["uint8", 0, 255],
  ["uint16", 0, 65_535],
  ["uint32", 0, 4_294_967_295],
])("%s takes %d to %d", async (format, least, most) => {
  const { skills } = await taking({ type: "integer", format });
  for (const n of [least, most]) expect((await skills.call("a", { n })).result).toBe(n);
  for (const n of [least - 1, most + 1])
    expect((await skills.call("a", { n })).error.message).toContain(`an integer from ${least} to ${most}`);
});

test("uint64 takes its greatest value as digits, and no negative one", async () => {
  const { skills } = await taking({ type: "integer", format: "uint64" });
  expect(await skills.check()).toEqual([]);
  expect((await skills.call("a", { n: "18446744073709551615" })).result).toBe("18446744073709551615");
  expect((await skills.call("a", { n: -1 })).error.code).toBe("INVALID_ARGS");
});

test("a misspelt format in a manifest is still a warning", async () => {
  const { skills } = await taking({ type: "string", format: "datetime" });
  expect(await skills.check()).toMatchObject([{ message: expect.stringContaining('Did you mean "date-time"') }]);
});
