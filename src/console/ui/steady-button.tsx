// A click must act on the call that the user has read, not on one that has just moved under the pointer.

import { useEffect, useRef, useState } from "preact/hooks";
import { t } from "../language.ts";

const STEADY_MS = 600;
const CHECK_INTERVAL_MS = 100;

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

/** An element's position within its scroll container, so that the user's own scrolling does not count as movement. */
function positionOf(element: HTMLElement): string {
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
  const seen = useRef({ position: "", movedAt: performance.now() });
  const [isSteady, setSteady] = useState(false);
  const [wasRefused, setRefused] = useState(false);

  function checkSteady(): boolean {
    const position = button.current ? positionOf(button.current) : "";
    const movedAt = position === seen.current.position ? seen.current.movedAt : performance.now();
    seen.current = { position, movedAt: Math.max(movedAt, scrolledAt) };
    const isStill = performance.now() - seen.current.movedAt >= STEADY_MS;
    setSteady(isStill);
    return isStill;
  }

  useEffect(() => {
    checkSteady();
    const timer = setInterval(checkSteady, CHECK_INTERVAL_MS);
    return () => clearInterval(timer);
  }, []);

  function click({ detail, pointerType }: MouseEvent & { pointerType?: string }) {
    const isStill = checkSteady();
    const cameToPointer = detail > 0 && pointerType === "mouse" && pointerMovedAt < seen.current.movedAt;
    const isRefused = !isStill || (cameToPointer && !wasRefused);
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
