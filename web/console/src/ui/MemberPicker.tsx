import { UserPlus } from "lucide-react";
import type { ReactElement } from "react";
import { useQuery } from "../data/queries";
import { Avatar } from "./Avatar";
import { Button } from "./Button";
import { humanize } from "./format";
import { PickableMembersDocument, type PickableMembersQuery } from "./MemberPicker.generated";
import { Picker, PickerList } from "./Picker";

export type PickedMember = PickableMembersQuery["members"]["nodes"][number];

interface Props {
  onPick: (member: PickedMember) => void;
  /** The ids of those not to offer. */
  exclude?: readonly string[];
  label?: string;
  trigger?: ReactElement;
}

/** A button that opens a search of the workspace's members. It needs `members:read`. */
export function MemberPicker({ label = "Add a person", trigger, ...props }: Props) {
  return (
    <Picker
      label={label}
      noun="people"
      trigger={trigger ?? <Button icon={<UserPlus />}>{label}</Button>}
    >
      {(search) => <Matches search={search} {...props} />}
    </Picker>
  );
}

function Matches({ search, onPick, exclude = [] }: Props & { search: string | null }) {
  return (
    <PickerList
      query={useQuery(PickableMembersDocument, { search }, { keepPrevious: true })}
      pick={({ members }) => ({
        ...members,
        nodes: members.nodes.filter(({ id }) => !exclude.includes(id)),
      })}
      show={({ name, role }) => ({
        icon: <Avatar name={name} size={24} />,
        name,
        detail: humanize(role),
      })}
      none="Nobody else was found."
      onPick={onPick}
    />
  );
}
