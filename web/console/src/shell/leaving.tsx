// Asks before a link, a reload or closing the tab would drop unsaved changes.

import { createContext, useEffect, useRef, type ReactNode, type RefObject } from "react";
import { Router, type AroundNavHandler } from "wouter";
import { useConfirm, useProvided } from "../ui";

interface Guard {
  /** Moving to such a path, or one below it, loses nothing. */
  within: string | string[];
  discard: () => void;
}

const Context = createContext<RefObject<Guard | false> | null>(null);

export function GuardedRouter({ children }: { children: ReactNode }) {
  const guard = useRef<Guard | false>(false);
  const confirm = useConfirm();
  const aroundNav = useRef<AroundNavHandler>((navigate, to, options) => {
    const held = guard.current;
    const leadsInto = (path: string) => `${to}/`.startsWith(`${path}/`);
    if (!held || options?.replace || [held.within].flat().some(leadsInto))
      return navigate(to, options);
    void confirm({
      title: "Leave without saving?",
      description: "Your changes on this page will be lost.",
      action: "Discard and leave",
      danger: true,
    }).then((yes) => {
      if (!yes) return;
      held.discard();
      navigate(to, options);
    });
  }).current;
  return (
    <Context value={guard}>
      <Router aroundNav={aroundNav}>{children}</Router>
    </Context>
  );
}

/** Pass false while nothing is unsaved. A redirect, which replaces the page, is never held up. */
export function useLeaveGuard(guard: Guard | false) {
  const current = useProvided(Context);
  useEffect(() => {
    if (!guard) return;
    const ask = (event: Event) => event.preventDefault();
    current.current = guard;
    addEventListener("beforeunload", ask);
    return () => {
      current.current = false;
      removeEventListener("beforeunload", ask);
    };
  });
}
