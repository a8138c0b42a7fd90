import { existsSync } from "node:fs";
import Sqlite from "libsql";
import { expect, test } from "vitest";
import { serve, spawnServer } from "../support/project.ts";
import { sqliteDatabase } from "../support/sqlite.ts";
import { ASYNC, KEYS, statePlace, stateSuite, withClients } from "./suite.ts";

stateSuite(sqliteDatabase);

test("the database is made only when a feature needs it", async () => {
  const { desk, path } = withClients(await serve(statePlace(), KEYS));
  await Promise.all([desk.call("send"), desk.call("rated"), desk.get("/jobs")]);
  expect(existsSync(path(".data/state.db"))).toBe(false);
  await desk.call("pay");
  expect(existsSync(path(".data/state.db"))).toBe(true);
});

test("while another process has the write lock, a write waits for it and other work continues", async () => {
  const { desk, path } = withClients(await spawnServer(statePlace(), KEYS));
  await desk.call("pay");
  const other = new Sqlite(path(".data/state.db"), { timeout: 5000 });
  other.exec("begin immediate");
  const writing = desk.call("send", {}, ASYNC);
  for (let round = 0; round < 5; round++)
    for (const route of ["/healthz", "/jobs"]) expect((await desk.get(route)).status).toBe(200);
  other.exec("commit");
  expect((await writing).job.state).toBe("queued");
  other.exec("begin immediate");
  expect((await desk.call("send", {}, ASYNC)).error.code).toBe("STORE_UNAVAILABLE");
  other.close();
});
