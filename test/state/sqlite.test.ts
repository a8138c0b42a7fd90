import { existsSync } from "node:fs";
import Sqlite from "libsql";
import { expect, test } from "vitest";
import { serve } from "../support/project.ts";
import { KEYS, people, statePlace, stateSuite } from "./suite.ts";

stateSuite((place) => ({
  query(text) {
    const statement = new Sqlite(place.path(".data/state.db"), { timeout: 5000 }).prepare(text);
    return text.startsWith("select") ? statement.all() : statement.run();
  },
}));

test("the database is made only when a feature needs it", async () => {
  const { ann, path } = people(await serve(statePlace(), KEYS));
  await Promise.all([ann.call("send"), ann.call("rated"), ann.get("/jobs")]);
  expect(existsSync(path(".data/state.db"))).toBe(false);
  await ann.call("pay");
  expect(existsSync(path(".data/state.db"))).toBe(true);
});
