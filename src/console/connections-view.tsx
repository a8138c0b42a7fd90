import { useQuery } from "@tanstack/preact-query";
import type { Health } from "../catalog/health.ts";
import { api } from "./api.ts";
import { t } from "./language.ts";
import { Empty, LoadState, Time } from "./ui/parts.tsx";
import { State } from "./ui/state.tsx";

const PATIENCE_MS = 120_000;
const TYPES = { mcp: "MCP server", sql: "Database", http: "API" } as const;

export function ConnectionsView() {
  // Under a name of its own, since each fetch reaches out to every API and database.
  const status = useQuery({
    queryKey: ["health"],
    queryFn: () => api<{ health: Health[] }>("/status?connect=true", { patienceMs: PATIENCE_MS }),
  });
  // What an earlier check found may no longer be so.
  const health = status.isFetchedAfterMount && !status.error ? status.data?.health : undefined;
  return (
    <div class="detail page narrow">
      <div class="row spread">
        <h2>{t("Connections")}</h2>
        <button type="button" disabled={status.isFetching} onClick={() => status.refetch()}>
          {t(status.isFetching ? "Checking…" : "Check again")}
        </button>
      </div>
      {health && (
        <p class="hint">
          {t("Checked at")} <Time at={new Date(status.dataUpdatedAt).toISOString()} />
        </p>
      )}
      <LoadState of={{ ...status, data: health }} />
      {health?.length === 0 && (
        <Empty title={t("No connections")}>{t("The manifest's databases, APIs and MCP servers show here.")}</Empty>
      )}
      <ul class="stack">
        {health?.map(({ name, type, state, skills, message }) => (
          <li key={type + name} class="card stack tight">
            <div class="row spread">
              <h3>
                {name} <State name={state} />
              </h3>
              <span class="muted">
                {t(TYPES[type])} · {t("Skills: {count}", { count: skills })}
              </span>
            </div>
            {message && <p class="muted question">{message}</p>}
          </li>
        ))}
      </ul>
    </div>
  );
}
