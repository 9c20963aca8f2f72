import { useSubscription } from "@antiphon/client/react";
import { useState } from "react";
import { useViewer } from "../../data";
import type { Details } from "../details";
import { HeaderPresenceDocument, type HeaderPresenceSubscription } from "./header.generated";

export type Person = HeaderPresenceSubscription["presenceChanged"]["people"][number];

/** The others who are here or typing. Subscribing is also what shows the viewer to them. */
export function usePresence({ id, participantCount }: Details): Person[] {
  const [people, setPeople] = useState<ReadonlyMap<string, Person>>(new Map());
  const { member } = useViewer();
  const shared = participantCount > 1;
  useSubscription(HeaderPresenceDocument, shared ? { id } : null, {
    next({ presenceChanged: { reset, people: changed } }) {
      const entries = changed.map((person) => [person.memberId, person] as const);
      setPeople((before) => new Map([...(reset ? [] : before), ...entries]));
    },
    error: () => setPeople(new Map()),
  });
  return [...people.values()].filter(
    ({ memberId, here, typing }) => shared && memberId !== member?.id && (here || typing),
  );
}
