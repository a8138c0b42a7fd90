import { exec } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { BASE_ENV, CLI, cli, eventually, project, REPO, spawnServer } from "./project.ts";

export const PAGES = [...readdirSync(REPO), ...readdirSync(join(REPO, "docs")).map((name) => `docs/${name}`)].filter(
  (name) => name.endsWith(".md"),
);
export const readPage = (page) => readFileSync(join(REPO, page), "utf8");

export const SETTINGS_SOURCE = readdirSync(join(REPO, "src/settings"))
  .map((name) => readPage(`src/settings/${name}`))
  .join("\n");

const toPattern = (shown) =>
  new RegExp(
    `^${shown
      .trim()
      .split("…")
      .map((part) => part.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"))
      .join(".*")}$`,
    "s",
  );

const MANIFEST = "registry/skills.json";

function merged(manifest, part) {
  const both = (key) => (Array.isArray(part[key]) ? [...new Set([...(manifest[key] ?? []), ...part[key]])] : part[key]);
  return { ...manifest, ...Object.fromEntries(Object.keys(part).map((key) => [key, both(key)])) };
}

/**
 * Follows a page in a new project. A block that names a path, in a first comment or as `title=path`, is saved there, or
 * merged into the manifest. Each `$` line of a `console` block is run and must print what follows it, where … stands for
 * anything.
 */
export async function runExamples(page, env = {}) {
  const place = project();
  await cli(["init", place.root]);
  mkdirSync(place.path("node_modules/.bin"), { recursive: true });
  symlinkSync(REPO, place.path("node_modules/skill-dispatcher"));
  for (const name of [
    "fastify",
    "pg",
    "zod",
    "@modelcontextprotocol",
    "typescript",
    ".bin/typescript-language-server",
    ".bin/mcp-server-filesystem",
  ])
    symlinkSync(join(REPO, "node_modules", name), place.path(`node_modules/${name}`));
  symlinkSync(CLI, place.path("node_modules/.bin/skill-dispatcher"));
  const PATH = [place.path("node_modules/.bin"), dirname(process.execPath), BASE_ENV.PATH].join(":");
  let server;
  for (const [, language, title, body] of readPage(page).matchAll(/^```(\w+)(?: title=(\S+))?\n(.*?)^```/gms)) {
    const path = title ?? /^(?:\/\/|#) (\S+)\n/.exec(body)?.[1];
    if (path) place.write(path, path === MANIFEST ? merged(JSON.parse(place.read(path)), JSON.parse(body)) : body);
    if (language !== "console") continue;
    for (const [, command, shown] of body.matchAll(/^\$ (.*)\n((?:(?!\$ ).*\n)*)/gm)) {
      if (/localhost:3000|dispatcher (jobs|approve|deny)/.test(command)) server ??= await spawnServer(place, env);
      const options = { cwd: place.root, env: { ...BASE_ENV, ...env, PATH, PORT: server && new URL(server.url).port } };
      const line = command.replace("localhost:3000", server?.url);
      // A save takes a moment to reach a running server.
      await eventually(async () => {
        const [stdout, stderr] = await new Promise((done) => exec(line, options, (_, ...output) => done(output)));
        expect(stdout.trim(), `${command}\n${stderr}`).toMatch(toPattern(shown));
      });
    }
  }
}
