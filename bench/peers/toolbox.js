// The same two tools for us and for Google's MCP Toolbox, with the API and the PostgreSQL that they use.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { newPostgresUrl, scratchProject, sharedPostgres } from "../support.js";

const API = `require("node:http").createServer((_, response) => {
  response.setHeader("content-type", "application/json").end('{"id":7,"name":"Widget","total":40002}');
}).listen(0, "127.0.0.1", function () { console.log(this.address().port) })`;
const QUERY = "select id, name, total from orders where id = ";

async function startBackends() {
  const api = spawn(process.execPath, ["-e", API]);
  process.on("exit", () => api.kill());
  const [postgres, url] = [await sharedPostgres(), await newPostgresUrl()];
  const rows = "select n id, 'Widget' as name, 40002 total from generate_series(1, 10000) n";
  await postgres.query(url, `create table orders as ${rows}; alter table orders add primary key (id)`);
  return { baseUrl: `http://127.0.0.1:${Number(await once(api.stdout, "data"))}`, url };
}

/** Gives our project, and the Toolbox's command for a port. */
export async function toolboxPair() {
  const { baseUrl, url } = await startBackends();
  const { port, pathname } = new URL(url);
  const common = {
    description: "Look up",
    readOnly: true,
    parameters: { type: "object", properties: { id: { type: "integer" } } },
  };
  const id = [{ name: "id", type: "integer", description: "Which" }];
  const config = {
    sources: {
      api: { kind: "http", baseUrl, allowPrivateNetworks: true },
      db: {
        kind: "postgres",
        host: "127.0.0.1",
        port,
        database: pathname.slice(1),
        user: "postgres",
        password: "none",
      },
    },
    tools: {
      http: {
        kind: "http",
        source: "api",
        description: "Look up",
        method: "GET",
        path: "/orders/{{.id}}",
        pathParams: id,
      },
      sql: { kind: "postgres-sql", source: "db", description: "Look up", statement: `${QUERY}$1`, parameters: id },
    },
  };
  const manifest = {
    connections: { api: { http: { baseUrl } }, db: { sql: url } },
    skills: [
      { name: "http", ...common, http: { connection: "api", url: "/orders/{{args.id}}" } },
      { name: "sql", ...common, sql: { connection: "db", query: `${QUERY}{{args.id}}` } },
    ],
  };
  const project = scratchProject(manifest, { "tools.yaml": JSON.stringify(config) });
  const program = join(import.meta.dirname, "node_modules/@toolbox-sdk/server-linux-x64/bin/toolbox");
  const flags = ["--config", join(project.root, "tools.yaml"), "--disable-version-check"];
  return { project, command: (on) => [program, ...flags, "--port", on] };
}
