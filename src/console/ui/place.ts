import { useLayoutEffect, useRef } from "preact/hooks";

/** Whether this page is being returned to, by Back or Forward. */
export const isReturn = (): boolean => typeof history.state?.scrollTop === "number";

/** Attributes for a `.page`, which scrolls by itself, so that the browser does not restore its place. */
export function usePlace() {
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => ref.current?.scrollTo({ top: history.state?.scrollTop ?? 0 }), []);
  function onClickCapture({ target }: Event) {
    if ((target as Element).closest("a")) history.replaceState({ scrollTop: ref.current?.scrollTop }, "");
  }
  return { ref, onClickCapture };
}
