import { UserPlus } from "lucide-react";
import { useState, type KeyboardEvent, type ReactElement } from "react";
import { useQuery } from "../data/queries";
import { Avatar } from "./Avatar";
import { Button } from "./Button";
import { SearchInput } from "./controls";
import { humanize } from "./format";
import { useDebounced } from "./hooks";
import { Text } from "./layout";
import { PickableMembersDocument, type PickableMembersQuery } from "./MemberPicker.generated";
import styles from "./MemberPicker.module.css";
import { Popover } from "./Popover";
import { Loaded } from "./States";

export type PickedMember = PickableMembersQuery["members"]["nodes"][number];

interface Props {
  onPick: (member: PickedMember) => void;
  /** The ids of those not to offer. */
  exclude?: readonly string[];
  label?: string;
  trigger?: ReactElement;
}

/** A button that opens a search of the workspace's members. It needs `members:read`. */
export function MemberPicker({ label = "Add a person", trigger, onPick, exclude = [] }: Props) {
  const [open, setOpen] = useState(false);
  return (
    <Popover
      label={label}
      open={open}
      onOpenChange={setOpen}
      trigger={trigger ?? <Button icon={<UserPlus />}>{label}</Button>}
    >
      <Matches
        exclude={exclude}
        onPick={(member) => {
          setOpen(false);
          onPick(member);
        }}
      />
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

function Matches({ onPick, exclude }: Required<Pick<Props, "onPick" | "exclude">>) {
  const [search, setSearch] = useState("");
  const query = useQuery(
    PickableMembersDocument,
    { search: useDebounced(search.trim()) || null },
    { keepPrevious: true },
  );
  return (
    <div className={styles.matches} onKeyDown={moveWithArrows}>
      <SearchInput
        id={undefined}
        className={styles.search}
        label="Search people"
        maxLength={256}
        value={search}
        onValue={setSearch}
      />
      <Loaded query={query}>
        {({ members }) => {
          const offered = members.nodes.filter(({ id }) => !exclude.includes(id));
          return (
            <>
              {offered.map((member) => (
                <button
                  key={member.id}
                  type="button"
                  className={styles.member}
                  onClick={() => {
                    onPick(member);
                  }}
                >
                  <Avatar name={member.name} size={24} />
                  <Text truncate className={styles.name}>
                    {member.name}
                  </Text>
                  <Text muted small>
                    {humanize(member.role)}
                  </Text>
                </button>
              ))}
              {members.pageInfo.hasNextPage ? (
                <p className={styles.note}>Type to find more people.</p>
              ) : (
                offered.length === 0 && <p className={styles.note}>Nobody else was found.</p>
              )}
            </>
          );
        }}
      </Loaded>
    </div>
  );
}
