// Ends a trip to another service, which has sent the browser back here.

import type { TypedDocument } from "@antiphon/client";
import { useEffect } from "react";
import { useMutation } from "../../data";
import { Callout } from "../../ui";

interface Props<Result> {
  /** What the callback is called in the address's fragment. */
  name: string;
  finish: string & TypedDocument<Result, { callback: string }>;
  /** A sentence, which the server's reason follows. */
  failure: string;
  success: (result: Result) => string;
}

/** The fragment holds a code that works once, so it leaves the address before it is sent. */
export function CallbackOutcome<Result>({ name, finish, failure, success }: Props<Result>) {
  const { mutate, data, error, isPending } = useMutation(finish, { inlineError: true });
  useEffect(() => {
    const callback = new URLSearchParams(location.hash.slice(1)).get(name);
    if (callback === null) return;
    history.replaceState(null, "", location.pathname);
    mutate({ callback });
  }, [name, mutate]);
  if (isPending) return <Callout>Finishing…</Callout>;
  if (error) return <Callout tone="danger">{`${failure} ${error.message}`}</Callout>;
  return data !== undefined && <Callout tone="success">{success(data)}</Callout>;
}
