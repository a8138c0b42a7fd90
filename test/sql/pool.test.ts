import { expect, test } from "vitest";
import { SqlPool } from "../../src/kinds/sql/pool.ts";
import { ping } from "../../src/kinds/sql/probe.ts";
import { project } from "../support/project.ts";

test("a ping that waits for a connection is answered, though a reload closes its pool meanwhile", async () => {
  const { root } = project([], { "shop.db": "" });
  const pool = new SqlPool("db", "sqlite:shop.db", root, { log: console, settings: { env: {} } });
  const pinging = ping(pool);
  await pool.close();
  expect(await pinging).toEqual([]);
});
