// Keeps a scroller at its end as its content grows, until the person scrolls away.

import { useCallback, useLayoutEffect, useRef, useState } from "react";

/** How near the end a scroll downwards must come to count as reaching it. */
const NEAR = 32;

export function useFollowing() {
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const [atEnd, setAtEnd] = useState(true);
  const place = useRef({ follows: true, top: 0 });

  const toEnd = useCallback(() => {
    const element = scroller.current;
    if (!element) return;
    element.scrollTop = element.scrollHeight;
    place.current = { follows: true, top: element.scrollTop };
    setAtEnd(true);
  }, []);

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element || !content.current) return;
    const scrolled = () => {
      const top = element.scrollTop;
      const left = element.scrollHeight - element.clientHeight - top;
      // Growth alone leaves `top` as it is, and shrinking leaves nothing below.
      const follows = top < place.current.top ? left < 2 : place.current.follows || left < NEAR;
      place.current = { follows, top };
      setAtEnd(follows);
    };
    const observer = new ResizeObserver(() => {
      if (place.current.follows) toEnd();
    });
    observer.observe(element);
    observer.observe(content.current);
    element.addEventListener("scroll", scrolled, { passive: true });
    return () => {
      observer.disconnect();
      element.removeEventListener("scroll", scrolled);
    };
  }, [toEnd]);

  return { scroller, content, atEnd, toEnd };
}
