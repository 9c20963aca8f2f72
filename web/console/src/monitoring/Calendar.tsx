// Six months of days as a heat map, in which a day or a range can be chosen.

import { useEffect, useEffectEvent, useMemo, useRef, useState, type KeyboardEvent } from "react";
import { formatDate, VisuallyHidden } from "../ui";
import styles from "./Calendar.module.css";
import {
  addDays,
  between,
  calendarRange,
  daysOf,
  includes,
  NO_RUNS,
  type Counts,
  type Range,
} from "./days";
import { describeCounts } from "./runs";

const STEPS: Record<string, number> = { ArrowUp: -1, ArrowDown: 1, ArrowLeft: -7, ArrowRight: 7 };
const LEVELS = [0, 1, 2, 3, 4];
const month = new Intl.DateTimeFormat(undefined, { month: "short", timeZone: "UTC" });
const weekday = new Intl.DateTimeFormat(undefined, { weekday: "short", timeZone: "UTC" });

interface Props {
  today: string;
  counts: ReadonlyMap<string, Counts>;
  measure: keyof Counts;
  selected: Range | null;
  onSelect: (range: Range | null) => void;
}

export function Calendar({ today, counts, measure, selected, onSelect }: Props) {
  const whole = useMemo(() => calendarRange(today), [today]);
  const days = useMemo(() => daysOf(whole).map((day) => ({ day, name: formatDate(day) })), [whole]);
  const grid = useRef<HTMLDivElement>(null);
  const [cursor, setCursor] = useState(today);
  const [anchor, setAnchor] = useState(today);
  const [dragged, setDragged] = useState<Range | null>(null);
  const shown = dragged ?? selected;

  const drop = useEffectEvent((event: PointerEvent) => {
    if (!dragged) return;
    if (event.type === "pointerup") choose(dragged);
    setDragged(null);
  });
  useEffect(() => {
    const listening = new AbortController();
    for (const type of ["pointerup", "pointercancel"] as const)
      addEventListener(type, (event) => drop(event), { signal: listening.signal });
    return () => listening.abort();
  }, []);

  /** Choosing the same again clears it. */
  function choose(range: Range) {
    onSelect(range.from === selected?.from && range.to === selected.to ? null : range);
  }

  function onKeyDown(event: KeyboardEvent) {
    const step = STEPS[event.key];
    const next = step ? addDays(cursor, step) : { Home: whole.from, End: today }[event.key];
    if (next) {
      if (includes(whole, next)) {
        grid.current?.querySelector<HTMLElement>(`[data-day="${next}"]`)?.focus();
        if (event.shiftKey) onSelect(between(anchor, next));
        else setAnchor(next);
      }
    } else if (event.key === "Enter" || event.key === " ") choose(between(cursor, cursor));
    else if (event.key === "Escape") onSelect(null);
    else return;
    event.preventDefault();
  }

  const countsOf = (day: string) => counts.get(day) ?? NO_RUNS;
  const values = days.map(({ day }) => countsOf(day)[measure]).filter(Boolean);
  const least = Math.min(...values) - 1;
  const spread = Math.max(...values) - least;
  const level = (value: number) => value && Math.ceil((4 * (value - least)) / spread);

  function cell({ day, name }: (typeof days)[number]) {
    const label = `${name}: ${describeCounts(countsOf(day))}`;
    return (
      <div
        key={day}
        role="gridcell"
        className={styles.cell}
        data-day={day}
        data-level={level(countsOf(day)[measure])}
        title={label}
        aria-label={label}
        aria-selected={shown !== null && includes(shown, day)}
        tabIndex={day === cursor ? 0 : -1}
        onFocus={() => setCursor(day)}
        onPointerDown={({ button, shiftKey }) => {
          if (button !== 0) return;
          if (!shiftKey) setAnchor(day);
          setDragged(between(shiftKey ? anchor : day, day));
        }}
        onPointerEnter={() => dragged && setDragged(between(anchor, day))}
      />
    );
  }

  const onWeekday = (index: number) => days.filter((_, position) => position % 7 === index);
  return (
    <div className={styles.calendar} data-measure={measure}>
      <div className={styles.scroller}>
        <div
          ref={grid}
          role="grid"
          aria-label="Runs by day"
          aria-multiselectable
          className={styles.grid}
          onKeyDown={onKeyDown}
        >
          <div aria-hidden className={styles.week}>
            <span />
            {onWeekday(0).map(({ day }) => (
              <span key={day}>{day.slice(8) <= "07" && month.format(new Date(day))}</span>
            ))}
          </div>
          {days.slice(0, 7).map(({ day }, index) => (
            <div key={day} role="row" className={styles.week}>
              <span aria-hidden>{index % 2 === 0 && weekday.format(new Date(day))}</span>
              {onWeekday(index).map(cell)}
            </div>
          ))}
        </div>
      </div>
      <div className={styles.footer}>
        <span>
          Choose a day, or drag or hold Shift for a range.
          <VisuallyHidden> Arrow keys move, Enter chooses, and Escape clears.</VisuallyHidden>
        </span>
        <span aria-hidden className={styles.legend}>
          Fewer
          {LEVELS.map((each) => (
            <span key={each} className={styles.cell} data-level={each} />
          ))}
          More
        </span>
      </div>
    </div>
  );
}
