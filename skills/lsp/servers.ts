// The language servers that are running: one for each setting and workspace, up to a limit.

import { LanguageServer, type ServerSetting, unavailable } from "./language-server.ts";

const MAX_SERVERS = 8;

/** The least recently used comes first. */
const servers = new Map<string, LanguageServer>();

function makeRoom(): void {
  if (servers.size < MAX_SERVERS) return;
  const [key, idle] = [...servers].find(([, server]) => server.isIdle) ?? [];
  if (!key || !idle) throw unavailable(`All ${MAX_SERVERS} language servers are busy. Try again later.`);
  idle.stop();
  servers.delete(key);
}

/** The server counts as idle, and may be stopped, until it is given a request. */
export function serverFor(setting: ServerSetting, root: string, workspace: string): LanguageServer {
  for (const [key, { hasEnded }] of servers) if (hasEnded) servers.delete(key);
  const key = JSON.stringify([setting, workspace]);
  if (!servers.has(key)) makeRoom();
  const server = servers.get(key) ?? new LanguageServer(setting, root, workspace);
  servers.delete(key);
  servers.set(key, server);
  return server;
}

export function stopServers(): void {
  for (const server of servers.values()) server.stop();
}
