import type { CallRequest } from "../core/call/call.ts";
import type { RunEnd } from "../core/call/job.ts";
import type { Outcome } from "../core/call/waiting.ts";
import type { Listeners } from "../util/listeners.ts";
import type { AccountWaits } from "./account-waits.ts";
import type { ApproverInboxes } from "./approver-inboxes.ts";
import type { Approvers } from "./approvers.ts";
import type { DecisionHistory } from "./decision-history.ts";
import type { JobDependencies } from "./dependencies.ts";
import type { JobReader } from "./reader.ts";
import type { ServiceParts } from "./service-parts.ts";
import type { JobTable } from "./table.ts";
import type { JobTargets } from "./targets.ts";
import type { Webhooks } from "./webhooks.ts";
import type { KeptSkills } from "./workflows/kept-skills.ts";
import type { Signals } from "./workflows/signals.ts";
import type { StepTable } from "./workflows/step-table.ts";

/** What the parts of the job system share. */
export interface JobParts extends ServiceParts {
  table: JobTable;
  accountWaits: AccountWaits;
  dependencies: JobDependencies;
  reader: JobReader;
  targets: JobTargets;
  approvers: Approvers;
  history: DecisionHistory;
  inboxes: ApproverInboxes;
  webhooks: Webhooks;
  steps: StepTable;
  signals: Signals;
  keptSkills: KeptSkills;
  runEnds: Listeners<RunEnd>;
}

/** What runs a job's call. */
export interface JobPipeline {
  isClosing(): boolean;
  dispatch(name: string, args: unknown, request: CallRequest): Promise<Outcome>;
}
