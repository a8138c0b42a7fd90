import { afterAll, describe, expect, test } from "vitest";
import { startPostgres } from "../support/postgres.ts";
import { answer, bankProject, KEYS } from "./bank.ts";
import { serveReady } from "./shop.ts";

const postgres = await startPostgres();
afterAll(() => postgres.remove());

const DATABASES = { SQLite: () => ({}), PostgreSQL: () => postgres.newDatabase() };

describe.each(Object.keys(DATABASES))("a call that a 2025 server keeps open, on %s", (database) => {
  test("goes on in the process that has it, wherever it is answered", async () => {
    const [place, env] = [await bankProject("2025 stdio"), { ...KEYS, ...(await DATABASES[database]()) }];
    const [holder, other] = [await serveReady(place, env), await serveReady(place, env)];
    for (let amount = 1; amount <= 5; amount++) {
      const { job } = await holder.as("acme-key").call("pay", { to: "A" });
      await answer(other.as("acme-key"), job, `${amount}`);
      expect((await answer(other.as("acme-key"), job, "(skip)")).result).toBe(`A {"amount":${amount}}`);
    }
    expect(place.events()).toHaveLength(10);
  });

  test("is lost with that process, and is made again only if that is safe", async () => {
    const place = await bankProject("2025 stdio", { overrides: { quote: { idempotent: true } } });
    const env = { ...KEYS, ...(await DATABASES[database]()) };
    const holder = await serveReady(place, env);
    const payment = await holder.as("acme-key").call("pay", { to: "A" });
    const quote = await holder.as("acme-key").call("quote", { to: "B" });
    await holder.skills.close();
    const acme = (await serveReady(place, env)).as("acme-key");
    const [lost, repeated] = await Promise.all([payment, quote].map(({ job }) => answer(acme, job, '{"amount":5}')));
    expect(lost.error.code).toBe("INTERRUPTED");
    expect(repeated.result).toBe('B {"amount":5}');
    expect(place.events().filter((event) => event.endsWith("pay"))).toEqual(["begin pay"]);
  });
});
