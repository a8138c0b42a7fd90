// How well a real model picks and fills skills. Works with any endpoint in LLM_BASE_URL and LLM_MODEL.
// Usage: node bench/model.js <folder of sets> [set] [requests]
import { openWithTools, readSet } from "./support.js";

const [folder, set = "bfcl", count = "100"] = process.argv.slice(2);
const { tools, queries } = readSet(folder, set);
const sample = Array.from(
  { length: Number(count) },
  (_, index) => queries[Math.floor((index * queries.length) / Number(count))],
);
const skills = await openWithTools(tools, { SKILLS_MAX_STEPS: "1" });
const tally = { offered: 0, called: 0, right: 0, validAsSent: 0, validWithRepair: 0, endpointErrors: 0 };

// With one step, the model's first try is what is judged.
for (const { query, tool } of sample) {
  const shortlist = await skills.search(query, { limit: Number(process.env.SKILLS_MAX_TOOLS ?? 20) });
  tally.offered += shortlist.skills.some(({ name }) => name === tool);
  const { calls: [call] = [] } = await skills.chat(query).catch((error) => {
    tally.endpointErrors++;
    console.error(error.message);
    return {};
  });
  if (!call) continue;
  tally.called++;
  tally.right += call.skill === tool;
  tally.validAsSent += call.ok && !call.repairs;
  tally.validWithRepair += call.ok;
}
console.log(`Of ${sample.length} ${set} requests:`, tally);
await skills.close();
