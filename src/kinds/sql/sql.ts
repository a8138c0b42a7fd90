import { resolve } from "node:path";
import type { Connected } from "../../core/registry/connection.ts";
import type { SkillFields } from "../../core/values/types.ts";
import { errorAt } from "../../schema/finding.ts";
import type { Env } from "../../settings/env.ts";
import { RefCountedMap } from "../../util/ref-counted-map.ts";
import { acquireConnection, expandEnv } from "../acquire-connection.ts";
import type { Kind } from "../kind.ts";
import { exploreRunner } from "./explore/explore-runner.ts";
import type { ExploreSpec } from "./explore/records.ts";
import { SqlPool } from "./pool.ts";
import { ping } from "./probe.ts";
import { type QuerySpec, queryRunner } from "./query-runner.ts";

type SqlRecord = SkillFields & Connected & { sql: QuerySpec & Partial<ExploreSpec> };

const EXPLORING_CONNECTIONS = 4;

/** A password may hold characters that mean something in a URL. */
const urlOf = (written: string, env: Env) =>
  expandEnv(
    written.replace(/(?<=:\/\/)[^@/]*@/, (user) =>
      user.replace(/\{\{.*?\}\}/g, (variable) => encodeURIComponent(expandEnv(variable, env))),
    ),
    env,
  );

export const sql: Kind<SqlRecord> = {
  open(host) {
    const pools = new RefCountedMap<SqlPool>();
    return (record, root) => {
      const { name = "", sql: written = "", root: from = "" } = record.connected ?? {};
      const { explore } = record.sql;
      const settings = [name, urlOf(written, host.settings.env), resolve(root, from)] as const;
      // Callers' own SQL gets a separate pool, so that it cannot starve the other skills.
      const maxSize = explore && EXPLORING_CONNECTIONS;
      const openPool = () => new SqlPool(...settings, host, maxSize);
      const { connection: pool, handle } = acquireConnection(pools, [...settings, maxSize], openPool, host);
      const runner = explore ? exploreRunner(explore, pool, host) : queryRunner(record, root, pool, host);
      // One that lacks a variable is left out, which is reported, or is under test.
      const isSetUp = !host.testDoubles && (record.requires?.env ?? []).every((each) => host.settings.env[each]);
      const findings = pool.urlError && isSetUp ? [errorAt("/sql/connection", pool.urlError)] : [];
      const sources = new Map([...handle.sources(), ...(runner.sources?.() ?? [])]);
      return {
        ...runner,
        inspect: () => [...findings, ...(runner.inspect?.() ?? [])],
        sources: () => sources,
        release: handle.release,
        ping: runner.ping ?? (() => ping(pool)),
      };
    };
  },
  connection: (record) => ({ name: record.sql.connection, type: "sql" }),
  files: ({ sql: { file } }, root) => ({ files: file === undefined ? [] : [resolve(root, file)], folders: [] }),
};
