import type { ComponentChildren } from "preact";
import { useErrorBoundary, useState } from "preact/hooks";
import { errorText } from "../error-text.ts";
import { language, type Phrase, t } from "../language.ts";
import { shortName } from "../session.ts";

interface Parent {
  children?: ComponentChildren;
}

export const Badge = ({ tone = "plain", title, children }: Parent & { tone?: string; title?: string }) => (
  <span class={`badge ${tone}`} title={title}>
    {children}
  </span>
);

export const Notice = ({ tone = "bad", children }: Parent & { tone?: string }) => (
  <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
    {children}
  </div>
);

export const Failure = ({ error }: { error?: { code?: string; message: string } | null }) =>
  error ? <Notice>{errorText(error)}</Notice> : null;

export const Fact = ({ name, children }: Parent & { name: Phrase }) => (
  <div>
    <dt>{t(name)}</dt>
    <dd>{children}</dd>
  </div>
);

/** `links` has each tab's name by its address. */
export const Tabs = ({ label, links, current }: { label: Phrase; links: Record<string, Phrase>; current: string }) => (
  <nav class="segments" aria-label={t(label)}>
    {Object.entries(links).map(([href, name]) => (
      <a key={href} href={href} aria-current={href === current ? "page" : undefined}>
        {t(name)}
      </a>
    ))}
  </nav>
);

/** The second click of a double click would land on the next item's button. */
export const RemoveButton = ({ name, onClick }: { name: string; onClick(): void }) => (
  <button
    type="button"
    class="quiet"
    aria-label={t("Remove {name}", { name })}
    onClick={({ detail }) => detail < 2 && onClick()}
  >
    ✕
  </button>
);

export const Empty = ({ title, children }: Parent & { title: string }) => (
  <div class="empty">
    <strong>{title}</strong>
    <p>{children}</p>
  </div>
);

/** The loading and the error state of anything that is fetched. */
export function LoadState({ of }: { of: { data?: unknown; error?: Error | null; refetch(): unknown } }) {
  if (!of.error)
    return of.data ? null : (
      <p class="empty" role="status">
        {t("Loading…")}
      </p>
    );
  return (
    <Notice>
      {errorText(of.error)}{" "}
      <button type="button" onClick={() => of.refetch()}>
        {t("Try again")}
      </button>
    </Notice>
  );
}

export const OlderButton = ({
  of,
}: {
  of: { hasNextPage: boolean; isFetchingNextPage: boolean; fetchNextPage(): unknown };
}) =>
  of.hasNextPage ? (
    <button type="button" disabled={of.isFetchingNextPage} onClick={() => of.fetchNextPage()}>
      {t("Show older")}
    </button>
  ) : null;

/** Shows a render error, instead of leaving stale content on the screen. */
export function ErrorBoundary({ children }: Parent) {
  const [error] = useErrorBoundary();
  return error ? <Notice>{t("This cannot be shown: {cause}", { cause: `${error}` })}</Notice> : children;
}

export const ShowAll = ({ note, onClick }: { note: string; onClick(): void }) => (
  <p class="row">
    <span class="muted">{note}</span>
    <button type="button" onClick={onClick}>
      {t("Show all")}
    </button>
  </p>
);

/** Offers more of a list, if only the first `shown` of `all` are drawn. */
export const ShowMore = ({ shown, all, onClick }: { shown: number; all: number; onClick(): void }) =>
  all > shown ? (
    <button type="button" onClick={onClick}>
      {t("Show more of {count}", { count: all })}
    </button>
  ) : null;

const SHOWN_LENGTH = 20_000;

export function Code({ children }: { children: unknown }) {
  const [isWhole, setWhole] = useState(false);
  const text = typeof children === "string" ? children : JSON.stringify(children, null, 2);
  const hidden = isWhole ? 0 : text.length - SHOWN_LENGTH;
  return (
    <>
      <pre class="code">{hidden > 0 ? text.slice(0, SHOWN_LENGTH) : text}</pre>
      {hidden > 0 && <ShowAll note={t("{count} more characters", { count: hidden })} onClick={() => setWhole(true)} />}
    </>
  );
}

export function CopyButton({ text }: { text: string }) {
  const [copied, setCopied] = useState<string>();
  // Browsers offer the clipboard to secure pages only.
  if (!navigator.clipboard) return null;
  return (
    <button type="button" class="quiet" onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(text))}>
      {t(copied === text ? "Copied" : "Copy")}
    </button>
  );
}

export function duration(ms: number): string {
  if (ms < 1000) return t("{count} ms", { count: ms.toFixed(ms < 10 ? 1 : 0) });
  if (ms < 120_000) return t("{count} s", { count: (ms / 1000).toFixed(1) });
  if (ms < 7_200_000) return t("{count} min", { count: Math.round(ms / 60_000) });
  return t("{count} h", { count: (ms / 3_600_000).toFixed(1) });
}

export function Time({ at }: { at: string }) {
  const date = new Date(at);
  const dateStyle = date.toDateString() === new Date().toDateString() ? undefined : "medium";
  return (
    <time dateTime={at}>
      {date.toLocaleString(language.value, { dateStyle, timeStyle: "medium", hourCycle: "h23" })}
    </time>
  );
}

export const Person = ({ name }: { name: string }) => <span title={name}>{shortName(name)}</span>;
