import { useEffect, useRef } from "preact/hooks";
import { noteScroll } from "../ui/steady-button.tsx";

const NEAR_PX = 40;

/** Keeps a box scrolled to the bottom as its child grows, except while the user has scrolled up. */
export function useStickToBottom() {
  const box = useRef<HTMLDivElement>(null);
  const follows = useRef(true);
  useEffect(() => {
    const element = box.current as HTMLDivElement;
    let top = element.scrollTop;
    // Growth also moves the end away, so only a move upwards counts as leaving it.
    const update = () => {
      const isAtEnd = element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_PX;
      follows.current = isAtEnd || (follows.current && element.scrollTop >= top);
      top = element.scrollTop;
    };
    const observer = new ResizeObserver(() => {
      update();
      if (follows.current) element.scrollTop = element.scrollHeight;
      if (element.scrollTop !== top) noteScroll();
      top = element.scrollTop;
    });
    element.addEventListener("scroll", update);
    for (const each of [element, ...element.children]) observer.observe(each);
    return () => observer.disconnect();
  }, []);
  return { box, follows };
}
