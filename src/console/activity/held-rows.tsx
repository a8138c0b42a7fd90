// A list is not read again while someone points at it or has scrolled into it, so no row moves under the pointer.

import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { t } from "../language.ts";
import { byCursor, cancelFetch, knownPages, usePages } from "../queries.ts";
import { isReturn } from "../ui/place.ts";

interface Holding {
  isHeld: boolean;
  hold(isHeld: boolean): void;
}

const hasRows = (page: object) => Object.values(page).some((part) => Array.isArray(part) && part.length > 0);

export function useHeldPages<Page extends { nextCursor?: string }>(path: string, everyMs?: number) {
  const [heldPath, setHeldPath] = useState(isReturn() ? path : undefined);
  // An empty list has nothing to point at, so nothing would let go of it.
  const isHeld = heldPath === path && knownPages<Page>(path).some(hasRows);
  const pages = usePages<Page>(path, byCursor, { everyMs, isHeld });
  function hold(isWanted: boolean) {
    if (isWanted && pages.isRefetching) cancelFetch(path);
    setHeldPath(isWanted ? path : undefined);
  }
  return { pages, holding: { isHeld, hold } };
}

export function HeldRows({ isHeld, hold, children }: Holding & { children: ComponentChildren }) {
  const box = useRef<HTMLDivElement>(null);
  const isPointedAt = useRef(false);
  function update(isPointed = isPointedAt.current) {
    isPointedAt.current = isPointed;
    const topOf = (element?: Element | null) => element?.getBoundingClientRect().top ?? 0;
    hold(isPointed || topOf(box.current) < topOf(box.current?.closest(".page")));
  }
  useEffect(() => {
    const page = box.current?.closest(".page");
    const onScroll = () => update();
    page?.addEventListener("scroll", onScroll);
    return () => page?.removeEventListener("scroll", onScroll);
  });
  return (
    <div class="stack tight">
      <p class={`hint ${isHeld ? "" : "unseen"}`}>
        {t("The list is paused while you read it.")}{" "}
        <button type="button" class="quiet hint link" onClick={() => hold(false)}>
          {t("Update")}
        </button>
      </p>
      <div ref={box} onPointerMove={() => update(true)} onPointerLeave={() => update(false)}>
        {children}
      </div>
    </div>
  );
}
