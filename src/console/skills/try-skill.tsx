import { useState } from "preact/hooks";
import type { CallResult } from "../../core/call-result.ts";
import type { Job } from "../../core/job.ts";
import type { SkillInfo } from "../../core/types.ts";
import type { Json } from "../../util/json.ts";
import { quoteLargeIntegers } from "../../util/large-integers.ts";
import { BASE, request, storedKey } from "../api.ts";
import { useApi } from "../hooks.ts";
import { JobActions } from "../ui/job-actions.tsx";
import { Code, CopyButton, duration, Notice, State } from "../ui/parts.tsx";
import { Outcome, Value } from "../ui/values.tsx";
import { Properties, plain } from "./field.tsx";

const shellQuoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

const curlOf = (name: string, body: string) =>
  [
    `curl ${shellQuoted(`${BASE}/skills/${name}`)}`,
    ...(storedKey() ? ['-H "authorization: Bearer $KEY"'] : []),
    "-H 'content-type: application/json'",
    `-d ${shellQuoted(body)}`,
  ].join(" \\\n  ");

function FollowedJob({ first }: { first: Job }) {
  const job = useApi<{ job: Job }>(`/jobs/${first.id}`, ["job"]).data?.job ?? first;
  return (
    <>
      <h3>
        Job <State name={job.state} />
      </h3>
      <JobActions job={job} />
      {job.error && <Notice>{job.error.message}</Notice>}
      {job.result !== undefined && <Value value={job.result} />}
    </>
  );
}

export function TrySkill({ skill }: { skill: SkillInfo }) {
  const [args, setArgs] = useState<Json>({});
  /** The text of the JSON view, while that is the one shown. */
  const [raw, setRaw] = useState<string>();
  const [fills, setFills] = useState(0);
  const [run, setRun] = useState<{ isRunning?: boolean; outcome?: CallResult; ms?: number; error?: string }>({});
  const { outcome } = run;
  const body = raw ?? JSON.stringify(args);
  const schema = plain(skill.parameters, skill.parameters);

  function fill(next: Json) {
    setArgs(next);
    setFills(fills + 1);
    setRaw(raw === undefined ? undefined : JSON.stringify(next, null, 2));
    setRun({});
  }

  function showForm() {
    try {
      fill(JSON.parse(quoteLargeIntegers(body)));
      setRaw(undefined);
    } catch {
      setRun({ error: "The arguments are not valid JSON. Correct them to go back to the form." });
    }
  }

  async function submit(event: Event) {
    event.preventDefault();
    setRun({ isRunning: true });
    const began = performance.now();
    await request(`/skills/${skill.name}`, { body: body || "{}" })
      .then(async (response) => setRun({ outcome: await response.json(), ms: performance.now() - began }))
      .catch(({ message }) => setRun({ error: message }));
  }

  const violations = (outcome && !outcome.ok && outcome.error.code === "INVALID_ARGS" && outcome.error.details) || [];
  return (
    <div class="columns">
      <form class="card stack" onSubmit={submit}>
        <div class="row spread">
          <h3>Arguments</h3>
          <div class="segments">
            <button type="button" aria-pressed={raw === undefined} onClick={showForm}>
              Form
            </button>
            <button
              type="button"
              aria-pressed={raw !== undefined}
              onClick={() => setRaw(raw ?? JSON.stringify(args, null, 2))}
            >
              JSON
            </button>
          </div>
        </div>
        {skill.examples && (
          <div class="row">
            <span class="muted">Examples</span>
            {skill.examples.map((example, index) => (
              <button key={index} type="button" class="chip" onClick={() => fill(example.args)}>
                {example.request ?? `Example ${index + 1}`}
              </button>
            ))}
          </div>
        )}
        {raw !== undefined ? (
          <textarea
            class="mono"
            aria-label="Arguments as JSON"
            rows={8}
            value={raw}
            onInput={(event) => setRaw(event.currentTarget.value)}
          />
        ) : Object.keys(schema.properties ?? {}).length === 0 ? (
          <p class="muted">There are no fields to fill in.</p>
        ) : (
          <Properties
            key={fills}
            required
            root={skill.parameters}
            schema={schema}
            path=""
            value={args}
            violations={violations}
            onChange={(next) => setArgs(next ?? {})}
          />
        )}
        <button type="submit" class="primary" disabled={run.isRunning}>
          {run.isRunning ? "Running…" : "Run"}
        </button>
      </form>
      <div class="stack">
        <section class="card stack" aria-label="Result" aria-live="polite">
          {outcome?.job ? (
            <FollowedJob key={outcome.job.id} first={outcome.job} />
          ) : (
            <>
              <h3>
                Result{" "}
                {outcome && (
                  <>
                    <State name={outcome.ok ? "ok" : outcome.error.code} />{" "}
                    <span class="muted">
                      {duration(run.ms ?? 0)}
                      {outcome.version && ` · v${outcome.version}`}
                    </span>
                  </>
                )}
              </h3>
              {outcome ? (
                <Outcome of={outcome} />
              ) : run.error ? (
                <Notice>{run.error}</Notice>
              ) : (
                <p class="muted">{run.isRunning ? "Running…" : "Run the skill to see its result here."}</p>
              )}
            </>
          )}
        </section>
        <section class="card stack curl" aria-label="As curl">
          <div class="row spread">
            <h3>As curl</h3>
            <CopyButton text={curlOf(skill.name, body)} />
          </div>
          <Code>{curlOf(skill.name, body)}</Code>
        </section>
      </div>
    </div>
  );
}
