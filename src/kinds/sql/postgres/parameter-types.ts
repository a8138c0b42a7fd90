// The server works out a parameter's type from its place, which is right for a column and often a mere default elsewhere.

import pg from "pg";
import { hasZone } from "../declared-types.ts";
import type { SqlType, Statement } from "../driver.ts";
import type { PostgresWire } from "./wire.ts";

const { BOOL, BYTEA, INT2, INT4, INT8, JSONB, NUMERIC, TEXT, TIMESTAMP, TIMESTAMPTZ } = pg.types.builtins;
const NATURAL: Record<SqlType, number> = {
  text: TEXT,
  integer: INT8,
  decimal: NUMERIC,
  boolean: BOOL,
  json: JSONB,
  bytes: BYTEA,
  instant: TIMESTAMPTZ,
  presence: TEXT,
};
/** A time, and an array of times. */
const WITH_ZONE: Record<number, number> = { [TIMESTAMP]: TIMESTAMPTZ, 1115: 1185 };
const INTEGERS: number[] = [INT2, INT4, INT8];
const [UNDETERMINED, AMBIGUOUS, MISMATCH] = ["42P18", "42725", "42804"];

export interface ParameterTypes {
  /** What we tell the server, with 0 where it is left to work one out. */
  declared: number[];
  /** What it then takes each for. */
  taken: number[];
}

const holdsZone = (value: unknown): boolean => (Array.isArray(value) ? value.some(holdsZone) : hasZone(value));

/** The same for statements that get the same types. */
export const typesKey = ({ text, types, values }: Statement): string =>
  `${types.map((type, index) => (holdsZone(values[index]) ? `zoned ${type}` : type))} ${text}`;

/** The type to try for a parameter, where the one that the server chose would change its value or its meaning. */
function betterType({ types, values, form }: Statement, index: number, taken: number): number | undefined {
  const type = types[index] as SqlType;
  if (taken === TEXT && ["integer", "decimal", "boolean"].includes(type)) return NATURAL[type];
  if (Object.hasOwn(WITH_ZONE, taken) && holdsZone(values[index])) return WITH_ZONE[taken];
  // In a write, the column would round it.
  return INTEGERS.includes(taken) && type === "decimal" && form !== "other" ? NUMERIC : undefined;
}

/** The choices of types that may mend a statement which the server could not read. */
function remediesFor({ code, message }: pg.DatabaseError, { types }: Statement, declared: number[]): number[][] {
  const naming = (isNamed: (index: number) => boolean) =>
    declared.map((type, index) => type || (isNamed(index) ? NATURAL[types[index] as SqlType] : 0));
  const open = [...declared.keys()].filter((index) => !declared[index]);
  const blamed = Number(/\$(\d+)/.exec(message)?.[1]) - 1;
  if (code === UNDETERMINED && open.includes(blamed)) return [naming((index) => index === blamed)];
  if (code !== AMBIGUOUS && code !== MISMATCH) return [];
  return open.map((one) => naming((index) => index === one));
}

/** Needs an open transaction, which a try that fails leaves as it was. Throws what the server has against the statement. */
export async function findTypes(wire: PostgresWire, statement: Statement): Promise<ParameterTypes> {
  const attempt = (declared: number[]) =>
    wire.describe(statement.text, declared).then(
      (taken): ParameterTypes => ({ declared, taken }),
      async (error) => {
        if (!(error instanceof pg.DatabaseError) || !error.code?.startsWith("42")) throw error;
        await wire.send([{ text: "rollback to savepoint skills_types" }]);
        return error;
      },
    );

  /** A remedy has worked if the server gets past the place at which it stopped. */
  async function readable(declared: number[], outcome: ParameterTypes | pg.DatabaseError): Promise<ParameterTypes> {
    if (!(outcome instanceof pg.DatabaseError)) return outcome;
    for (const remedy of remediesFor(outcome, statement, declared)) {
      const next = await attempt(remedy);
      const isElsewhere =
        next instanceof pg.DatabaseError && (next.position !== outcome.position || next.message !== outcome.message);
      const mayBeMended = isElsewhere && remediesFor(next, statement, remedy).length > 0;
      if (!(next instanceof pg.DatabaseError) || mayBeMended) return readable(remedy, next);
    }
    throw outcome;
  }

  await wire.send([{ text: "savepoint skills_types" }]);
  const unknown = statement.types.map(() => 0);
  let found = await readable(unknown, await attempt(unknown));
  for (const index of unknown.keys()) {
    const better = !found.declared[index] && betterType(statement, index, found.taken[index] as number);
    const outcome = better && (await attempt(found.declared.with(index, better)));
    if (outcome && !(outcome instanceof pg.DatabaseError)) found = outcome;
  }
  await wire.send([{ text: "release savepoint skills_types" }]);
  return found;
}
