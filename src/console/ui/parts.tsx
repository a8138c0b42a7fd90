import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Loaded } from "../hooks.ts";

interface Parent {
  children?: ComponentChildren;
}

const TONES: Record<string, string> = {
  ok: "good",
  succeeded: "good",
  accepted: "info",
  running: "info",
  queued: "info",
  cancelled: "plain",
};

export const Badge = ({ tone = "plain", children }: Parent & { tone?: string }) => (
  <span class={`badge ${tone}`}>{children}</span>
);

/** A job's state or a call's outcome. */
export const State = ({ name }: { name: string }) => (
  <Badge tone={TONES[name] ?? (/^awaiting|_REQUIRED$/.test(name) ? "warn" : "bad")}>
    {name.replace("awaiting_", "awaiting ")}
  </Badge>
);

export const Notice = ({ tone = "bad", children }: Parent & { tone?: string }) => (
  <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
    {children}
  </div>
);

export const Empty = ({ title, children }: Parent & { title: string }) => (
  <div class="empty">
    <strong>{title}</strong>
    <p>{children}</p>
  </div>
);

/** The loading and the error state of anything that is fetched. */
export const LoadState = ({ of: { data, error, reload } }: { of: Loaded<unknown> }) =>
  error ? (
    <Notice>
      {error.message}{" "}
      <button type="button" onClick={reload}>
        Try again
      </button>
    </Notice>
  ) : data ? null : (
    <p class="empty" role="status">
      Loading…
    </p>
  );

const MAX_SHOWN_LENGTH = 100_000;

export function Code({ children }: { children: unknown }) {
  const text = typeof children === "string" ? children : JSON.stringify(children, null, 2);
  return (
    <pre class="code">
      {text.length > MAX_SHOWN_LENGTH
        ? `${text.slice(0, MAX_SHOWN_LENGTH)}\n… ${text.length - MAX_SHOWN_LENGTH} more characters`
        : text}
    </pre>
  );
}

export function CopyButton({ text }: { text: string }) {
  const [copied, setCopied] = useState<string>();
  // Browsers offer the clipboard to secure pages only.
  if (!navigator.clipboard) return null;
  return (
    <button type="button" class="quiet" onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(text))}>
      {copied === text ? "Copied" : "Copy"}
    </button>
  );
}

export const duration = (ms: number): string =>
  ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`;

export function Time({ at }: { at: string }) {
  const date = new Date(at);
  const isToday = date.toDateString() === new Date().toDateString();
  return (
    <time dateTime={at}>{isToday ? date.toLocaleTimeString([], { hour12: false }) : date.toLocaleDateString()}</time>
  );
}
