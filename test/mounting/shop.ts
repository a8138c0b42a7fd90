import { spawn } from "node:child_process";
import { once } from "node:events";
import { renameSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { project, REPO, serve } from "../support/project.ts";
import { cleanUp } from "../support/shared.ts";

/** Tests start the server dozens of times, and as one file it starts in half the time. */
export function bundledServer(name) {
  const file = join(REPO, "node_modules/.cache", name);
  const outfile = `${file}.${process.pid}`;
  const entryPoints = [join(import.meta.dirname, name)];
  const banner = { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' };
  buildSync({ entryPoints, outfile, banner, bundle: true, platform: "node", format: "esm" });
  // Another worker may be starting the file at this moment.
  renameSync(outfile, file);
  return file;
}

const SERVER = bundledServer("shop-server.mjs");
export const SHOP_KEY = "shop-secret-0123456789";

/** An entry of `mcpServers`. */
export const shop = (mode = "", fields = {}) => ({ command: process.execPath, args: [SERVER, mode], ...fields });

export function shopProject(manifest = {}, files = {}) {
  const place = project({ skills: [], mcpServers: { shop: shop() }, ...manifest }, { events: "", ...files });
  const events = (name) =>
    place
      .read("events")
      .split("\n")
      .filter((line) => line.startsWith(name));
  return { ...place, events, pids: () => events("start").map((line) => line.split(" ")[1]) };
}

export async function serveReady(place, env) {
  const served = await serve(place, env);
  await served.skills.ready();
  return served;
}

export async function shopOverHttp({ root }, port = 0) {
  const child = spawn(process.execPath, [SERVER, "http", `${port}`], { cwd: root });
  const exited = once(child, "exit");
  const stop = () => (child.kill("SIGKILL") ? exited : undefined);
  cleanUp(stop);
  const [bound] = await once(child.stdout, "data");
  const entry = { url: `http://127.0.0.1:${Number(bound)}/mcp`, headers: { Authorization: `Bearer ${SHOP_KEY}` } };
  return { entry, port: Number(bound), exited, stop };
}
