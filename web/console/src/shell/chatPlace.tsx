// Where the chat shows: in the side panel, or full screen.

import { createContext, useState, type ReactNode } from "react";
import { useLocation } from "wouter";
import { useViewer } from "../data";
import { useIsPhone, usePreference, useProvided } from "../ui";
import { areaOf } from "./areas";

/** A session, or else a new chat, with an agent or without. */
export interface ChatTarget {
  sessionId?: string;
  agentId?: string;
  /** The record that a new chat is about. */
  subjectId?: string;
}

export function chatPath({ sessionId, agentId, subjectId }: ChatTarget): string {
  const query = [agentId && `agent=${agentId}`, subjectId && `subject=${subjectId}`]
    .filter(Boolean)
    .join("&");
  return sessionId ? `/chat/${sessionId}` : `/chat/new${query && `?${query}`}`;
}

function usePlace() {
  const [location, navigate] = useLocation();
  const [preferred, prefer] = usePreference("chat-place", ["panel", "full"]);
  const [panel, setPanel] = useState<{ open: boolean; target: ChatTarget }>({
    open: false,
    target: {},
  });
  const onChatPage = areaOf(location) === "/chat";
  const home = useViewer().can("definitions:read") ? "/agents" : "/settings";
  const [lastPage, setLastPage] = useState<string>();
  if (!onChatPage && location !== "/" && location !== lastPage) setLastPage(location);

  const phone = useIsPhone();
  const panelOpen = panel.open && !onChatPage && !phone;
  const close = () => setPanel({ ...panel, open: false });

  /** Shows a chat where the person prefers it. */
  function openChat(target: ChatTarget = {}) {
    const inPanel = !onChatPage && !phone && preferred === "panel";
    setPanel({ open: inPanel, target });
    if (!inPanel) navigate(chatPath(target));
  }

  const shownOnPage = onChatPage ? /^\/chat\/(?!new$)([^/]+)/.exec(location)?.[1] : undefined;
  return {
    openChat,
    close,
    panelOpen,
    target: panel.target,
    /** The session on screen, in either place. */
    shownSessionId: panelOpen ? panel.target.sessionId : shownOnPage,
    toggle() {
      if (panelOpen) close();
      else if (!onChatPage) openChat(panel.target);
      else {
        setPanel({ open: preferred === "panel", target: { sessionId: shownOnPage } });
        navigate(lastPage ?? home);
      }
    },
    /** From the panel to full screen, now and from now on. */
    expand() {
      prefer("full");
      close();
      navigate(chatPath(panel.target));
    },
    /** From full screen to the panel, beside the last other page, now and from now on. */
    dock(target: ChatTarget = { sessionId: shownOnPage }) {
      prefer("panel");
      setPanel({ open: true, target });
      navigate(lastPage ?? home);
    },
  };
}

const Context = createContext<ReturnType<typeof usePlace> | null>(null);

export function ChatPlaceProvider({ children }: { children: ReactNode }) {
  return <Context value={usePlace()}>{children}</Context>;
}

export function useChatPlace() {
  return useProvided(Context);
}
