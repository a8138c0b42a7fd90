import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { content, SkillError } from "skill-dispatcher";

const image = { type: "image", mimeType: "image/png", data: Buffer.from("png") };
const resource = { type: "resource", resource: { uri: "test://note", mimeType: "text/plain", text: "A note" } };

export const simple_text = () => "Some text";
export const image_content = () => content(image);
export const audio_content = () => content({ type: "audio", mimeType: "audio/wav", data: Buffer.from("wav") });
export const embedded_resource = () => content(resource);
export const multiple_content_types = () => content("Some text", image, resource);

export function error_handling() {
  throw new SkillError("It failed, as it should");
}

export async function tool_with_progress(_, { progress }) {
  for (const done of [0, 50, 100]) await sleep(20).then(() => progress(done, 100));
  return "Done";
}

export async function trigger_tool_change(_, { paths, callId }) {
  writeFileSync(`${paths.root}/new.skill.mjs`, `export default { name: "new", description: "${callId}", run() {} }`);
  await sleep(500);
}

export const slow_compute = ({ seconds = 0 }, { signal }) => sleep(seconds * 1000, "Done", { signal });
export const ask_once = (_, { ask }) => ask("Go on?");
export const ask_twice = async (_, { ask }) => `${await ask("Your name?")} likes ${await ask("Your colour?")}`;
export const greet = ({ name }) => `Hello, ${name}!`;
