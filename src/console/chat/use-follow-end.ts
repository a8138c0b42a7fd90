import { useEffect, useRef } from "preact/hooks";
import { noteScroll } from "../ui/steady-button.tsx";

const NEAR_PX = 40;

/** Keeps a box scrolled to its end as its one child grows, until the person scrolls up, and again once they are back. */
export function useFollowEnd() {
  const box = useRef<HTMLDivElement>(null);
  const follows = useRef(true);
  useEffect(() => {
    const element = box.current as HTMLDivElement;
    let top = element.scrollTop;
    // Growth also moves the end away, so only a move upwards counts as leaving it.
    const judge = () => {
      const isAtEnd = element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_PX;
      follows.current = isAtEnd || (follows.current && element.scrollTop >= top);
      top = element.scrollTop;
    };
    const observer = new ResizeObserver(() => {
      judge();
      if (follows.current) element.scrollTop = element.scrollHeight;
      if (element.scrollTop !== top) noteScroll();
      top = element.scrollTop;
    });
    element.addEventListener("scroll", judge);
    for (const each of [element, ...element.children]) observer.observe(each);
    return () => observer.disconnect();
  }, []);
  return { box, follows };
}
