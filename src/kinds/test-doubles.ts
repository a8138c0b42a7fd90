import type { Runner } from "../core/call/runner.ts";
import type { SkillFields } from "../core/values/types.ts";
import type { HttpRequest, HttpResponse } from "../net/network.ts";
import type { SqlRequest, SqlResult } from "./sql/driver.ts";

/** Lets a test replace a runner, an HTTP request or a query. Returning undefined uses the real one. */
export interface TestDoubles {
  /** `unmet` is why the skill would be left out, were it not under test. */
  runner(real: Runner, record: SkillFields, unmet?: string): Runner;
  http(request: HttpRequest): HttpResponse | undefined;
  sql(work: SqlRequest): SqlResult | undefined;
}
