import type { Invocation } from "../../core/call/runner.ts";
import { type SpanFacts, traced } from "../../core/call/tracing.ts";
import type { SqlResult } from "./driver.ts";
import { type SqlConnection, SqlError, type Work } from "./driver.ts";
import type { SqlPool } from "./pool.ts";

/** The text has placeholders, and no values. */
const querySpan = ({ name, dialect }: SqlPool, { statements }: Work): SpanFacts => ({
  name: `query ${name}`,
  kind: "CLIENT",
  attributes: {
    "db.system.name": dialect === "postgres" ? "postgresql" : dialect,
    "db.query.text": statements.map(({ text }) => text).join(";\n"),
  },
});

/** Runs a call's work on a connection of the pool, and keeps the call's account of what it may have changed. */
export function runWork(
  call: Invocation,
  pool: SqlPool,
  work: Work,
  vet?: (connection: SqlConnection) => Promise<void>,
): Promise<SqlResult> {
  const attempt = (isLast: boolean): Promise<SqlResult> =>
    pool
      .use(call.lifetime, (connection) => {
        if (work.mode === "write") call.effects.begin();
        return vet ? vet(connection).then(() => connection.run(work)) : connection.run(work);
      })
      .catch((error) => {
        if (!(error instanceof SqlError) || error.refusal.isPartial) throw error;
        call.effects.retract();
        // The pool has let go of its connections, and the address may lead to the new primary by now.
        if (error.refusal.kind === "standby" && !isLast) return attempt(true);
        throw error;
      });
  return traced(
    call.origin,
    () => querySpan(pool, work),
    () => attempt(false),
  );
}
