import { calls, toolCall } from "../support/endpoints.ts";
import { open, project } from "../support/project.ts";

export const withPacks = (names, more = {}, files = {}) =>
  project({ include: names.map((name) => `skill-dispatcher/registry/${name}.json`), skills: [], ...more }, files);

/** Overrides under which no shell waits for approval. */
export const UNGUARDED = { "*": { approval: false } };

export const step = (name, args = {}) => calls(toolCall(name, args));

/** The latest result in a request to the model. */
export const lastResult = ({ body }) => JSON.parse(body.messages.findLast(({ role }) => role === "tool").content);

export async function withFiles(files, env = {}, manifest = {}) {
  const place = await open(
    project({ include: ["skill-dispatcher/registry/files.json", "skills/*.skill.ts"], skills: [], ...manifest }, files),
    env,
    { watch: false },
  );
  const use = async (name, args) =>
    place.skills.call(name, args).then(({ result, error }) => result ?? `${error.code}: ${error.message}`);
  return {
    ...place,
    use,
    edit: (old_string, new_string, replace_all) => use("edit_file", { path: "a", old_string, new_string, replace_all }),
  };
}
