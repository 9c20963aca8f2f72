// A button that opens a search, from which one thing is chosen.

import { Popover as Radix } from "radix-ui";
import { useState, type KeyboardEvent, type ReactElement, type ReactNode } from "react";
import { SearchInput } from "./controls";
import { useDebounced } from "./hooks";
import { Text } from "./layout";
import styles from "./Picker.module.css";
import { Popover } from "./Popover";
import { Loaded, type Loadable } from "./States";

interface SearchProps {
  /** What is searched, as in "people". */
  noun: string;
  /** A PickerList for what has been typed. */
  children: (search: string | null) => ReactNode;
}

export function Picker({
  label,
  trigger,
  ...search
}: SearchProps & { label: string; trigger: ReactElement }) {
  return (
    <Popover label={label} trigger={trigger}>
      <Search {...search} />
    </Popover>
  );
}

function moveWithArrows(event: KeyboardEvent<HTMLElement>) {
  if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
  event.preventDefault();
  const stops = [...event.currentTarget.querySelectorAll<HTMLElement>("input, button")];
  const here = stops.findIndex((stop) => stop === event.target);
  stops[here + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
}

function Search({ noun, children }: SearchProps) {
  const [search, setSearch] = useState("");
  const settled = useDebounced(search.trim());
  return (
    <div className={styles.matches} onKeyDown={moveWithArrows}>
      <SearchInput
        id={undefined}
        className={styles.search}
        label={`Search ${noun}`}
        maxLength={200}
        value={search}
        onValue={setSearch}
      />
      {children(settled || null)}
    </div>
  );
}

interface ListProps<Result, Match> {
  query: Loadable<Result>;
  pick: (result: Result) => { nodes: readonly Match[]; pageInfo: { hasNextPage: boolean } };
  show: (match: Match) => { icon?: ReactNode; name: string; detail: string };
  /** What to say when nothing matches. */
  none: string;
  onPick: (match: Match) => void;
}

export function PickerList<Result, Match extends { id: string }>(props: ListProps<Result, Match>) {
  function button(match: Match) {
    const { icon, name, detail } = props.show(match);
    return (
      <Radix.Close key={match.id} className={styles.match} onClick={() => props.onPick(match)}>
        {icon}
        <Text truncate className={styles.name}>
          {name}
        </Text>
        <Text muted small>
          {detail}
        </Text>
      </Radix.Close>
    );
  }
  return (
    <Loaded query={props.query}>
      {(result) => {
        const { nodes, pageInfo } = props.pick(result);
        const note = pageInfo.hasNextPage ? "Type to find more." : !nodes.length && props.none;
        return (
          <>
            {nodes.map(button)}
            {note && <p className={styles.note}>{note}</p>}
          </>
        );
      }}
    </Loaded>
  );
}
