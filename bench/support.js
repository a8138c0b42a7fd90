import { spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { createDispatcher } from "skill-dispatcher";

export const REPO = resolve(import.meta.dirname, "..");

/** A project in a temporary folder, removed at exit. */
export function scratchProject(manifest, files = {}) {
  const root = mkdtempSync(join(tmpdir(), "skills-bench-"));
  process.setMaxListeners(0).on("exit", () => rmSync(root, { recursive: true, force: true }));
  const write = (name, text) => {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  };
  const save = (value) =>
    write("registry/skills.json", JSON.stringify(Array.isArray(value) ? { skills: value } : value));
  save(manifest);
  for (const [name, text] of Object.entries(files)) write(name, text);
  return { root, registry: join(root, "registry/skills.json"), write, save };
}

/** A module that the package does not export. */
export async function importSource(path) {
  const outfile = join(REPO, "dist", `bench-${basename(path, ".ts")}.js`);
  await build({
    entryPoints: [join(REPO, path)],
    outfile,
    bundle: true,
    packages: "external",
    format: "esm",
    platform: "node",
  });
  return import(pathToFileURL(outfile).href).finally(() => rmSync(outfile));
}

let starting;
/** A PostgreSQL that lasts until this process ends. */
export function sharedPostgres() {
  starting ??= importSource("test/support/postgres.ts").then(async ({ startPostgres }) => {
    const postgres = await startPostgres();
    process.on("exit", () => postgres.remove());
    return postgres;
  });
  return starting;
}

export const newPostgresUrl = async () => (await (await sharedPostgres()).newDatabase()).SKILLS_DATABASE_URL;

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export const readSet = (folder, name) => ({
  tools: JSON.parse(readFileSync(join(folder, name, "tools.json"), "utf8")),
  queries: readFileSync(join(folder, name, "queries.jsonl"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line)),
});

/** A dispatcher whose skills have these definitions and do nothing. */
export function openWithTools(tools, env = {}) {
  const records = tools.map(({ name, description, parameters }) => ({
    name,
    description: description || name,
    parameters,
    entry: "run.mjs",
  }));
  const { registry } = scratchProject(records, { "run.mjs": "export const run = () => 'Done'" });
  return createDispatcher({ registry, env: { ...process.env, ...env }, watch: false, log: () => {} });
}

/** The built command, serving a project until this process ends. */
export async function spawnService({ registry }, env, checkout = REPO) {
  const child = spawn(
    process.execPath,
    [join(checkout, "dist/cli.js"), "serve", "--port", "0", "--registry", registry],
    {
      env: { ...process.env, ...env },
    },
  );
  process.on("exit", () => child.kill("SIGKILL"));
  let log = "";
  const url = await new Promise((found) =>
    child.stderr.on("data", (chunk) => {
      log = (log + chunk).slice(-2000);
      const match = /Serving .* at (\S+)\n/.exec(log);
      if (match) found(match[1]);
    }),
  );
  return { child, url, log: () => log };
}

export async function post(url, body, headers) {
  const text = typeof body === "string" ? body : JSON.stringify(body);
  return (
    await fetch(url, { method: "POST", body: text, headers: { "content-type": "application/json", ...headers } })
  ).json();
}

/** A figure of a process's memory, in MB. */
export const statusOf = ({ pid }, field) =>
  new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] / 1024;
