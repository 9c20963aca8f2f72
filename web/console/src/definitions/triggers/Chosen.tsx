// A few things out of many: those that are chosen, and a search for more.

import { Plus, X } from "lucide-react";
import type { ReactNode } from "react";
import { Button, Picker, PickerList, Row, type Loadable } from "../../ui";

const SHOWN = 30;

export interface Choice {
  id: string;
  name: string;
  detail: string;
}

interface Props {
  /** As in "channels". */
  noun: string;
  choices: Loadable<Choice[]>;
  value: string[];
  onValue: (ids: string[]) => void;
  /** More buttons. */
  children?: ReactNode;
}

/** One that is no longer on offer goes by its id. */
export const nameIn = (choices: Choice[] | undefined, id: string) =>
  choices?.find((each) => each.id === id)?.name ?? id;

export function Chosen({ noun, choices, value, onValue, children }: Props) {
  function matching(all: Choice[], search: string) {
    const found = all.filter(
      ({ id, name }) => !value.includes(id) && name.toLowerCase().includes(search.toLowerCase()),
    );
    return { nodes: found.slice(0, SHOWN), pageInfo: { hasNextPage: found.length > SHOWN } };
  }
  return (
    <Row wrap>
      {value.map((id) => (
        <Button
          key={id}
          size="sm"
          aria-label={`Remove ${nameIn(choices.data, id)}`}
          onClick={() => onValue(value.filter((each) => each !== id))}
        >
          {nameIn(choices.data, id)} <X />
        </Button>
      ))}
      <Picker
        noun={noun}
        label={`Add ${noun}`}
        trigger={
          <Button size="sm" icon={<Plus />}>
            Add {noun}
          </Button>
        }
      >
        {(search) => (
          <PickerList
            query={choices}
            pick={(all) => matching(all, search ?? "")}
            show={(choice) => choice}
            none={`No other ${noun} match.`}
            onPick={({ id }) => onValue([...value, id])}
          />
        )}
      </Picker>
      {children}
    </Row>
  );
}
