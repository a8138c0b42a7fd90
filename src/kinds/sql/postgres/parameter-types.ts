// The server infers a parameter's type from its context, which is right next to a column and often only a default
// elsewhere.

import pg from "pg";
import { hasZone } from "../declared-types.ts";
import type { SqlType, Statement } from "../driver.ts";
import type { PostgresWire } from "./wire.ts";

const { BOOL, BYTEA, INT2, INT4, INT8, JSONB, NUMERIC, TEXT, TIMESTAMP, TIMESTAMPTZ } = pg.types.builtins;
const DEFAULT_TYPES: Record<SqlType, number> = {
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
  /** The types that we declare, with 0 where the server is to infer one. */
  declared: number[];
  /** The types that the server then uses. */
  inferred: number[];
}

const holdsZone = (value: unknown): boolean => (Array.isArray(value) ? value.some(holdsZone) : hasZone(value));

/** A cache key, equal for statements that get the same types. */
export const typesKey = ({ text, types, values }: Statement): string =>
  `${types.map((type, index) => (holdsZone(values[index]) ? `zoned ${type}` : type))} ${text}`;

/** The type to try for a parameter, where the one that the server chose would change its value or its meaning. */
function betterType({ types, values, form }: Statement, index: number, inferred: number): number | undefined {
  const type = types[index] as SqlType;
  if (inferred === TEXT && ["integer", "decimal", "boolean"].includes(type)) return DEFAULT_TYPES[type];
  if (Object.hasOwn(WITH_ZONE, inferred) && holdsZone(values[index])) return WITH_ZONE[inferred];
  // In a write, the column would round it.
  return INTEGERS.includes(inferred) && type === "decimal" && form !== "other" ? NUMERIC : undefined;
}

/** The type declarations that might fix a statement which the server could not parse. */
function candidateTypes({ code, message }: pg.DatabaseError, { types }: Statement, declared: number[]): number[][] {
  const naming = (isNamed: (index: number) => boolean) =>
    declared.map((type, index) => type || (isNamed(index) ? DEFAULT_TYPES[types[index] as SqlType] : 0));
  const open = [...declared.keys()].filter((index) => !declared[index]);
  const blamed = Number(/\$(\d+)/.exec(message)?.[1]) - 1;
  if (code === UNDETERMINED && open.includes(blamed)) return [naming((index) => index === blamed)];
  if (code !== AMBIGUOUS && code !== MISMATCH) return [];
  return open.map((one) => naming((index) => index === one));
}

/** Needs an open transaction, which a failed attempt leaves intact. Throws the server's error if no types work. */
export async function findTypes(wire: PostgresWire, statement: Statement): Promise<ParameterTypes> {
  const attempt = (declared: number[]) =>
    wire.describe(statement.text, declared).then(
      (inferred): ParameterTypes => ({ declared, inferred }),
      async (error) => {
        if (!(error instanceof pg.DatabaseError) || !error.code?.startsWith("42")) throw error;
        await wire.send([{ text: "rollback to savepoint skills_types" }]);
        return error;
      },
    );

  /** A candidate has worked if the server gets past the position at which it failed. */
  async function resolveErrors(
    declared: number[],
    outcome: ParameterTypes | pg.DatabaseError,
  ): Promise<ParameterTypes> {
    if (!(outcome instanceof pg.DatabaseError)) return outcome;
    for (const candidate of candidateTypes(outcome, statement, declared)) {
      const next = await attempt(candidate);
      const isElsewhere =
        next instanceof pg.DatabaseError && (next.position !== outcome.position || next.message !== outcome.message);
      const isFixable = isElsewhere && candidateTypes(next, statement, candidate).length > 0;
      if (!(next instanceof pg.DatabaseError) || isFixable) return resolveErrors(candidate, next);
    }
    throw outcome;
  }

  await wire.send([{ text: "savepoint skills_types" }]);
  const unknown = statement.types.map(() => 0);
  let found = await resolveErrors(unknown, await attempt(unknown));
  for (const index of unknown.keys()) {
    const better = !found.declared[index] && betterType(statement, index, found.inferred[index] as number);
    const outcome = better && (await attempt(found.declared.with(index, better)));
    if (outcome && !(outcome instanceof pg.DatabaseError)) found = outcome;
  }
  await wire.send([{ text: "release savepoint skills_types" }]);
  return found;
}
