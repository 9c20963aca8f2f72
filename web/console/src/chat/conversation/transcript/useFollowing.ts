// Keeps a scroller at its end as its content grows, until the person scrolls away.

import { useCallback, useLayoutEffect, useRef, useState } from "react";

/** How near the end a scroll downwards must come to count as reaching it. */
const NEAR = 32;

export function useFollowing() {
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const [atEnd, setAtEnd] = useState(true);
  const place = useRef({ follows: true, top: 0, height: 0 });

  const toEnd = useCallback(() => {
    const element = scroller.current;
    if (!element) return;
    element.scrollTop = element.scrollHeight;
    place.current = { follows: true, top: element.scrollTop, height: element.scrollHeight };
    setAtEnd(true);
  }, []);

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element || !content.current) return;
    const scrolled = () => {
      const { scrollTop: top, scrollHeight: height, clientHeight } = element;
      const before = place.current;
      const risen = before.top - top;
      // Content that shrinks and at once grows again leaves the scroller short of its end.
      if (before.follows && height !== before.height && risen < clientHeight) return toEnd();
      const left = height - clientHeight - top;
      const follows = risen > 0 ? left < 2 : before.follows || left < NEAR;
      place.current = { follows, top, height };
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

  /** Unlike `atEnd`, this does not wait for a render. */
  const follows = useCallback(() => place.current.follows, []);

  return { scroller, content, atEnd, follows, toEnd };
}
