import { expect, test } from "vitest";
import { open, project, skill } from "../support/project.ts";

test("the words that requests share do not lift a taught skill over an untaught one's own words", async () => {
  const rivals = Array.from({ length: 10 }, (_, index) =>
    skill(`ledger_${index}`, { description: `Read ledger ${index}` }),
  );
  const others = Array.from({ length: 190 }, (_, index) =>
    skill(`other_${index}`, { description: `Water plant ${index}` }),
  );
  const records = [...rivals, ...others, skill("get_rate", { description: "Look up the exchange rate" })];
  const { skills } = await open(
    project(
      records.map((record) => ({ ...record, entry: "a.mjs" })),
      { "a.mjs": "" },
    ),
  );
  const manner = "Good morning colleague, kindly fetch urgently today, thanks";
  await skills.feedback.add(
    rivals.map(({ name }, index) => ({ request: `${manner}: book${"abcdefghij"[index]}`, skill: name })),
  );
  const first = async (query) => (await skills.search(query)).skills[0].name;
  expect(await first(`${manner}: exchange`)).toBe("get_rate");
  expect(await first(`${manner}: bookc`)).toBe("ledger_2");
});
