import { spawn } from "node:child_process";
import { once } from "node:events";
import { project } from "../support/project.ts";
import { cleanUp } from "../support/shared.ts";
import { bundledServer } from "./shop.ts";

const SERVER = bundledServer("bank-server.mjs");

export const KEYS = { SKILLS_API_KEY: "admin-key", ACME_KEY: "acme-key", BETA_KEY: "beta-key" };
const clients = [
  { name: "acme", keyEnv: "ACME_KEY" },
  { name: "beta", keyEnv: "BETA_KEY" },
];

/** `kind` has the server's arguments, as in "2025 stdio". */
export async function bankProject(kind, manifest = {}, fields = {}) {
  const place = project({ skills: [] }, { events: "" });
  const args = [SERVER, ...kind.split(" ")];
  let entry = { command: process.execPath, args };
  if (!kind.includes("stdio")) {
    const child = spawn(process.execPath, args, { cwd: place.root });
    cleanUp(() => child.kill("SIGKILL"));
    entry = { url: `http://127.0.0.1:${Number((await once(child.stdout, "data"))[0])}/mcp` };
  }
  place.save({ skills: [], clients, mcpServers: { bank: { ...entry, prefix: "", ...fields } }, ...manifest });
  return { ...place, events: () => place.read("events").split("\n").filter(Boolean) };
}

/** Gives the job once it has ended or asks again. */
export async function answer(caller, { id }, words) {
  const { status, text } = await caller.post(`/jobs/${id}/answer`, { answer: words });
  if (status !== 200) throw new Error(text);
  return (await caller.get(`/jobs/${id}?wait=20`)).body.job;
}
