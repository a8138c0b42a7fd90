export interface TestResult {
  skill: string;
  example: number;
  ok: boolean;
  skipped?: true;
  message?: string;
  seconds: number;
}

/** XML cannot represent most control characters, or a lone surrogate. */
const escaped = (text: string) =>
  text
    .toWellFormed()
    .replace(/[^\t\n\r -\ufffd]/g, "\ufffd")
    .replace(/[<>&"\n]/g, (character) => `&#${character.charCodeAt(0)};`);

function testCase({ skill, example, ok, skipped, message = "", seconds }: TestResult): string {
  const text = escaped(message);
  const failure = ok ? "" : `<failure message="${text}">${text}</failure>`;
  const inside = skipped ? `<skipped message="${text}"/>` : failure;
  return `    <testcase classname="${escaped(skill)}" name="${escaped(skill)} #${example}" time="${seconds.toFixed(3)}">${inside}</testcase>\n`;
}

export function junitXml(results: TestResult[]): string {
  const count = (holds: (result: TestResult) => unknown) => results.filter(holds).length;
  const totals = `tests="${results.length}" failures="${count(({ ok }) => !ok)}" skipped="${count(({ skipped }) => skipped)}"`;
  return `<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="skills" ${totals}>
${results.map(testCase).join("")}  </testsuite>
</testsuites>
`;
}
