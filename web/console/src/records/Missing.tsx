import { SearchX } from "lucide-react";
import { Empty, LinkButton } from "../ui";

export function Missing({ noun }: { noun: string }) {
  return (
    <Empty
      icon={<SearchX />}
      title={`There is no such ${noun}`}
      action={<LinkButton href="/records">Go to Records</LinkButton>}
    >
      It may have been deleted, or not be shared with you.
    </Empty>
  );
}
