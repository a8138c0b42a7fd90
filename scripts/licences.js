import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The licences of the packages that esbuild has bundled, which have to go with their code. */
export function licencesOf({ metafile }) {
  const files = Object.keys(metafile.inputs);
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const notices = [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const texts = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    return [`== ${name} ${version} (${license})`, ...texts.map((file) => readFileSync(join(folder, file), "utf8"))];
  });
  return notices.flat().join("\n\n");
}
