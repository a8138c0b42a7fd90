import { join } from "node:path";
import type { FinishedCall } from "../core/call/finished-call.ts";
import type { JobAuditEvent, RunEnd } from "../core/call/job.ts";
import type { Secrets } from "../core/values/secrets.ts";
import type { Log, TokenSpend } from "../core/values/types.ts";
import type { Settings } from "../settings/settings.ts";
import type { Listeners } from "../util/listeners.ts";
import { CallHistory } from "./call-history.ts";
import { CallLog } from "./call-log.ts";
import { Metrics } from "./metrics.ts";
import { RotatingFile } from "./rotating-file.ts";

interface Events {
  calls: Listeners<FinishedCall>;
  jobs: Listeners<JobAuditEvent>;
  runs: Listeners<RunEnd>;
  tokens: Listeners<TokenSpend>;
}

/** Keeps the call log, the token log and the metrics. */
export class Telemetry {
  readonly metrics = new Metrics();
  readonly callHistory: CallHistory;
  readonly #callLog: CallLog;
  readonly #files: RotatingFile[];

  constructor(
    { settings, secrets, log }: { settings: Settings; secrets: Secrets; log: Log },
    events: Events,
    callLogRoot?: string,
  ) {
    const callFile = new RotatingFile(
      join(callLogRoot ?? settings.paths.data, "logs"),
      settings.logFileBytes,
      log,
      "call",
    );
    const tokenFile = new RotatingFile(join(settings.paths.data, "usage"), settings.logFileBytes, log, "token");
    const callLog = new CallLog(callFile, secrets, settings.manifestName);
    this.#callLog = callLog;
    this.callHistory = new CallHistory(callFile, settings.manifestName);
    this.#files = [callFile, tokenFile];
    events.calls.add(callLog.record);
    events.calls.add(this.metrics.record);
    events.jobs.add(callLog.recordJobEvent);
    events.runs.add(callLog.recordRunEnd);
    events.tokens.add((spent) => tokenFile.append(`${JSON.stringify({ time: new Date(), ...spent })}\n`));
    events.tokens.add(this.metrics.tokens.record);
  }

  close(): void {
    this.#callLog.close();
    for (const file of this.#files) file.close();
  }
}
