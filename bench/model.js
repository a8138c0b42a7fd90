// How well a real model picks and fills skills. Works with any endpoint in LLM_BASE_URL and LLM_MODEL.
// Usage: node bench/model.js <folder of sets> [set] [requests] [requests that no skill fits]
import { openWithTools, readSet } from "./support.js";

const OFFERED = 5;
const [folder, set = "bfcl", count = "100", unfitCount = "30"] = process.argv.slice(2);
const { tools, queries } = readSet(folder, set);
const evenly = (length) => Array.from({ length }, (_, index) => queries[Math.floor((index * queries.length) / length)]);
const skills = await openWithTools(tools, { SKILLS_MAX_TOOLS: `${OFFERED}` });

async function firstCall(request) {
  const { calls = [], error } = await skills.route({ ...request, execute: false }).catch((error) => ({ error }));
  if (error) console.error(error.message);
  return calls[0];
}

const tally = { offered: 0, searchFirst: 0, called: 0, right: 0, valid: 0 };
for (const { query, tool } of evenly(Number(count))) {
  const shortlist = (await skills.search(query, { limit: OFFERED })).skills.map(({ name }) => name);
  const call = await firstCall({ message: query });
  tally.offered += shortlist.includes(tool);
  tally.searchFirst += shortlist[0] === tool;
  tally.called += call !== undefined;
  tally.right += call?.skill === tool;
  tally.valid += call !== undefined && call.ok !== false;
  console.error(JSON.stringify({ tool, picked: call?.skill, error: call?.error?.message }));
}
console.log(`Of ${count} ${set} requests:`, tally);

// The skills on offer are spread over the set, less any that search finds for the request.
let calledUnfit = 0;
for (const [index, { query, tool }] of evenly(Number(unfitCount)).entries()) {
  const near = [tool, ...(await skills.search(query, { limit: 100 })).skills.map(({ name }) => name)];
  const far = tools.map(({ name }) => name).filter((name) => !near.includes(name));
  const toolIds = Array.from(
    { length: OFFERED },
    (_, place) => far[(index * 7 + Math.floor((place * far.length) / OFFERED)) % far.length],
  );
  calledUnfit += (await firstCall({ message: query, toolIds })) !== undefined;
}
console.log(`Of ${unfitCount} requests that no offered skill fits, it called one for ${calledUnfit}.`);
await skills.close();
