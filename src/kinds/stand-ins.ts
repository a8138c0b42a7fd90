import type { Runner } from "../core/call/runner.ts";
import type { SkillFields } from "../core/values/types.ts";
import type { HttpRequest, HttpResponse } from "../net/network.ts";
import type { SqlResult, Work } from "./sql/driver.ts";

/** What a service under test consults before it runs a skill or reaches out. Undefined lets the real thing happen. */
export interface StandIns {
  /** `unmet` is why the skill would be left out, were it not under test. */
  runner(real: Runner, record: SkillFields, unmet?: string): Runner;
  http(request: HttpRequest): HttpResponse | undefined;
  sql(work: Work): SqlResult | undefined;
}
