import { spawn, spawnSync } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { vi } from "vitest";
import { createDispatcher, createServer } from "../../dist/index.js";
import { BASE_ENV, CLI } from "./cli.ts";
import { cleanUp } from "./shared.ts";

export { BASE_ENV, CLI, cli, spawnCli } from "./cli.ts";

export const REPO = resolve(import.meta.dirname, "../..");
export const STARTER = join(REPO, "registry/skills.json");

export const eventually = (check, timeout = 20_000) => vi.waitFor(check, { timeout, interval: 20 });
export const object = (properties, required = []) => ({ type: "object", properties, required });
export const ANY_ARGS = { type: "object" };
export const skill = (name, fields = {}) => ({ name, description: `The ${name} skill`, ...fields });

/** A project in a temporary folder. Values that are not text or bytes are written as JSON. */
export function project(manifest, files = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "skills-")));
  cleanUp(() => rmSync(root, { recursive: true, force: true, maxRetries: 3 }));
  const path = (name) => join(root, name);
  const write = (name, content) => {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(
      path(name),
      typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content, null, 2),
    );
  };
  const save = (value) => write("registry/skills.json", Array.isArray(value) ? { skills: value } : value);
  if (manifest !== undefined) save(manifest);
  for (const [name, content] of Object.entries(files)) write(name, content);
  const read = (name) => readFileSync(path(name), "utf8");
  const callLog = () =>
    readdirSync(path(".data/logs")).flatMap((name) =>
      read(`.data/logs/${name}`)
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
    );
  return { root, registry: path("registry/skills.json"), path, write, save, read, callLog };
}

/** `rounds(count)` resolves once that many rounds of the jobs' upkeep have run from start to end. */
function watchedUpkeep(env) {
  const events = new EventEmitter();
  const rounds = async (count) => {
    // The first to finish may have begun before now.
    for (let left = count + 1; left > 0; left--) await once(events, "round");
  };
  // PostgreSQL's tests keep the real interval, which its timeouts are set against.
  const intervalMs = env.SKILLS_DATABASE_URL ? undefined : 100;
  return { upkeep: { intervalMs, onRound: () => events.emit("round") }, rounds };
}

export async function open(place, env = {}, options = {}) {
  const logs = [];
  const log = (level, line) => logs.push(`${level} ${line}`);
  const { upkeep, rounds } = watchedUpkeep(env);
  const skills = await createDispatcher({
    registry: place.registry,
    env: { ...BASE_ENV, SKILLS_SHUTDOWN_MS: "300", ...env },
    log,
    upkeep,
    ...options,
  });
  cleanUp(() => skills.close());
  return { ...place, skills, logs, rounds };
}

export function client(url, key) {
  const request = async (method, path, body, headers = {}, signal = undefined) => {
    const response = await fetch(url + path, {
      method,
      signal,
      body: body === undefined || typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body),
      headers: {
        ...(body !== undefined && { "content-type": "application/json" }),
        ...(key && { authorization: `Bearer ${key}` }),
        ...headers,
      },
    });
    const text = await response.text();
    const isJson = response.headers.get("content-type")?.includes("json");
    return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : undefined };
  };
  return {
    url,
    key,
    request,
    get: (path, headers) => request("GET", path, undefined, headers),
    post: (path, body, headers, signal) => request("POST", path, body, headers, signal),
    call: async (name, args = {}, headers = {}) => (await request("POST", `/skills/${name}`, args, headers)).body,
    names: async () => (await request("GET", "/skills")).body.skills.map(({ name }) => name),
    as: (other) => client(url, other),
  };
}

/** The project, served on a real socket from this process. */
export async function serve(place, env = {}, options = {}) {
  const opened = await open(place, env, options);
  const app = createServer(opened.skills);
  const url = await app.listen({ port: 0, host: "127.0.0.1" });
  cleanUp(() => Promise.all([app.close(), opened.skills.close()]));
  return { ...opened, app, ...client(url) };
}

/** The shipped manifest, with its data kept out of the checkout. */
export const serveStarter = (env = {}) => {
  const place = project();
  return serve(
    { ...place, registry: STARTER },
    { SKILLS_DATA_DIR: place.path(".data"), SKILLS_WORKSPACE: place.path("workspace"), ...env },
  );
};

/** The project, served by the built command in a process of its own. */
export async function spawnServer(place, env = {}, args = []) {
  const child = spawn(process.execPath, [CLI, "serve", "--port", "0", "--registry", place.registry, ...args], {
    env: { ...BASE_ENV, ...env },
  });
  const exited = once(child, "exit");
  cleanUp(() => (child.kill("SIGKILL") ? exited : undefined));
  const output = { text: "" };
  const url = await new Promise((found, failed) => {
    child.stderr.on("data", (chunk) => {
      output.text += chunk;
      const match = /Serving .* at (http:[^\s"]+)["\n]/.exec(output.text);
      if (match) found(match[1]);
    });
    exited.then(() => failed(new Error(output.text)));
  });
  return { ...place, ...client(url), child, exited, output };
}

/** A zombie, which only waits for an init that may never come in a container, counts as ended. */
export const isRunning = (pid) => /^\s*[^Z\s]/.test(stateOf(`${pid}`.trim()));

function stateOf(pid) {
  if (process.platform !== "linux") return spawnSync("ps", ["-o", "stat=", "-p", pid], { encoding: "utf8" }).stdout;
  // Starting `ps` at every look would keep the thread from the service that is under test.
  try {
    return /.*\) (.)/s.exec(readFileSync(`/proc/${Number(pid)}/stat`, "utf8"))[1];
  } catch {
    return "";
  }
}
