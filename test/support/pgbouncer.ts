import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort } from "./free-port.ts";
import { eventually } from "./project.ts";

/** A PgBouncer in front of every database of a PostgreSQL, on a free loopback port. */
export async function startPgBouncer(postgres, { mode = "transaction", size = 6 } = {}) {
  const port = await freePort();
  const folder = mkdtempSync(join(tmpdir(), "skills-bouncer-"));
  chmodSync(folder, 0o755);
  const settings = {
    listen_addr: "127.0.0.1",
    listen_port: port,
    unix_socket_dir: "",
    auth_type: "trust",
    auth_file: join(folder, "users"),
    pool_mode: mode,
    default_pool_size: size,
    max_client_conn: 1000,
    server_idle_timeout: 2,
  };
  const lines = Object.entries(settings).map(([name, value]) => `${name} = ${value}`);
  writeFileSync(join(folder, "users"), '"postgres" ""\n"explorer" ""\n');
  writeFileSync(
    join(folder, "ini"),
    ["[databases]", `* = host=127.0.0.1 port=${postgres.port}`, "[pgbouncer]", ...lines, ""].join("\n"),
  );
  // It will not run as root.
  const user = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};
  const server = spawn("pgbouncer", [join(folder, "ini")], {
    ...user,
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
    stdio: "ignore",
  });
  await eventually(() => postgres.query(`postgres://postgres@127.0.0.1:${port}/postgres`, "select 1"));
  return {
    port,
    /** The URL that leads through it. */
    through: (url) => url.replace(`:${postgres.port}/`, `:${port}/`),
    async remove() {
      server.kill("SIGKILL");
      await once(server, "exit");
      rmSync(folder, { recursive: true });
    },
  };
}
