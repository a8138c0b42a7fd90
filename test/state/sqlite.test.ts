import { existsSync } from "node:fs";
import Sqlite from "libsql";
import { expect, test } from "vitest";
import { serve } from "../support/project.ts";
import { KEYS, statePlace, stateSuite, withClients } from "./suite.ts";

stateSuite((place) => ({
  query(text) {
    const statement = new Sqlite(place.path(".data/state.db"), { timeout: 5000 }).prepare(text);
    return text.startsWith("select") ? statement.all() : statement.run();
  },
}));

test("the database is made only when a feature needs it", async () => {
  const { desk, path } = withClients(await serve(statePlace(), KEYS));
  await Promise.all([desk.call("send"), desk.call("rated"), desk.get("/jobs")]);
  expect(existsSync(path(".data/state.db"))).toBe(false);
  await desk.call("pay");
  expect(existsSync(path(".data/state.db"))).toBe(true);
});
