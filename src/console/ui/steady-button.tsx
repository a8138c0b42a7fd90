// A click must go to the call that was read, and not to one that has just come under the pointer.

import { useEffect, useRef, useState } from "preact/hooks";
import { t } from "../language.ts";

const STEADY_MS = 600;
const LOOK_MS = 100;

let pointerMovedAt = 0;
let scrolledAt = 0;
addEventListener(
  "pointermove",
  () => {
    pointerMovedAt = performance.now();
  },
  true,
);

/** Call it when the page, and not the person, has scrolled. */
export function noteScroll(): void {
  scrolledAt = performance.now();
}

/** Where an element is in what it scrolls with, so that the person's own scrolling does not count. */
function placeOf(element: HTMLElement): string {
  const { left, top } = element.getBoundingClientRect();
  return `${Math.round(left)} ${Math.round(top + (element.closest(".page, .messages")?.scrollTop ?? 0))}`;
}

interface Props {
  children: string;
  primary?: boolean;
  disabled?: boolean;
  onClick(): void;
}

/** A button that works only once it has stood still for a moment. */
export function SteadyButton({ children, primary, disabled, onClick }: Props) {
  const button = useRef<HTMLButtonElement>(null);
  const seen = useRef({ place: "", movedAt: performance.now() });
  const [isSteady, setSteady] = useState(false);
  const [wasRefused, setRefused] = useState(false);

  function look(): boolean {
    const place = button.current ? placeOf(button.current) : "";
    const movedAt = place === seen.current.place ? seen.current.movedAt : performance.now();
    seen.current = { place, movedAt: Math.max(movedAt, scrolledAt) };
    const hasStood = performance.now() - seen.current.movedAt >= STEADY_MS;
    setSteady(hasStood);
    return hasStood;
  }

  useEffect(() => {
    look();
    const timer = setInterval(look, LOOK_MS);
    return () => clearInterval(timer);
  }, []);

  function click({ detail, pointerType }: MouseEvent & { pointerType?: string }) {
    const hasStood = look();
    const cameToPointer = detail > 0 && pointerType === "mouse" && pointerMovedAt < seen.current.movedAt;
    const isRefused = !hasStood || (cameToPointer && !wasRefused);
    if (detail > 1) return;
    setRefused(isRefused);
    if (!isRefused) onClick();
  }

  return (
    <span class="steady">
      <button
        type="button"
        ref={button}
        class={primary ? "primary" : ""}
        disabled={disabled}
        aria-disabled={disabled || !isSteady}
        onClick={click}
      >
        {children}
      </button>
      {wasRefused && (
        <span class="notice warn" role="status">
          {t("This has just moved here. Read it, then click again.")}
        </span>
      )}
    </span>
  );
}
