import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { project } from "../support/project.ts";
import { cleanUp } from "../support/shared.ts";
import { serveReady } from "./shop.ts";

/** An entry of `mcpServers`. `kind` has the server's arguments, as in "2025 stdio". */
export async function scriptedServer(kind, extras = {}) {
  const args = [join(import.meta.dirname, "scripted-server.mjs"), ...kind.split(" ")];
  const env = { EXTRAS: JSON.stringify(extras) };
  if (kind.includes("stdio")) return { command: process.execPath, args, env };
  const child = spawn(process.execPath, args, { env });
  cleanUp(() => child.kill("SIGKILL"));
  return { url: `http://127.0.0.1:${Number((await once(child.stdout, "data"))[0])}/mcp` };
}

export async function mount(entry, manifest = {}, files = {}, env = {}) {
  const mcpServers = { scripted: { ...entry, prefix: "" } };
  const served = await serveReady(project({ skills: [], mcpServers, ...manifest }, files), env);
  return { ...served, seen: async () => (await served.skills.call("seen", {})).result };
}

/** The arguments that have the tool "run" give this result. */
export const giving = (result) => ({ reply: { result: { resultType: "complete", ...result } } });
export const saying = (text) => giving({ content: [{ type: "text", text }] });
