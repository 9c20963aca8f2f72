// Holds the row being read still while the rows around it come in and change size.

import { useCallback, useRef, type RefObject } from "react";

/**
 * After an older page, the virtualizer keeps its distance from the end until scrolling stops. So a
 * row below that is measured or grows meanwhile would push the others up.
 * Call `note` after a scroll, and `hold` after a change of layout, before it is painted.
 */
export function useAnchor(
  scroller: RefObject<HTMLElement | null>,
  rowSelector: string,
  follows: () => boolean,
) {
  const anchor = useRef<{ row: Element; top: number }>(undefined);

  const note = useCallback(() => {
    const element = scroller.current;
    if (!element) return;
    const frame = element.getBoundingClientRect();
    // A row is hidden until it has been measured.
    const row = [...element.querySelectorAll(rowSelector)].find((each) => {
      const { top, bottom } = each.getBoundingClientRect();
      const inView = bottom > frame.top + 1 && top < frame.bottom;
      return inView && getComputedStyle(each).visibility === "visible";
    });
    anchor.current = row && { row, top: row.getBoundingClientRect().top - frame.top };
  }, [scroller, rowSelector]);

  const hold = useCallback(() => {
    const element = scroller.current;
    if (element && anchor.current?.row.isConnected && !follows()) {
      const { row, top } = anchor.current;
      const moved = row.getBoundingClientRect().top - element.getBoundingClientRect().top - top;
      if (Math.abs(moved) >= 1) element.scrollTop += Math.round(moved);
    }
    note();
  }, [scroller, follows, note]);

  return { note, hold };
}
