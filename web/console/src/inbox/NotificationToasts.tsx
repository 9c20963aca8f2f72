// Announces each unread notification once in this browser, when the person is there to see it.

import { useEffect, useEffectEvent, useRef } from "react";
import { useLocation } from "wouter";
import { useChatPlace } from "../shell/chatPlace";
import { plural, store, stored, useToast } from "../ui";
import {
  kindOf,
  opens,
  useNotificationActions,
  useNotifications,
  type Notification,
} from "./notifications";

const REMEMBERED = 300;
const SHOWN_SINGLY = 2;

const announced = () => stored("announced")?.split(" ") ?? [];

function remember(...notifications: Notification[]) {
  store(
    "announced",
    [...announced(), ...notifications.map(({ id }) => id)].slice(-REMEMBERED).join(" "),
  );
}

export function NotificationToasts() {
  const { data } = useNotifications();
  const toast = useToast();
  const [, navigate] = useLocation();
  const { shownSessionId } = useChatPlace();
  // The toast outlives this render, and must open the chat from wherever the person is by then.
  const actions = useNotificationActions();
  const latest = useRef(actions);
  useEffect(() => {
    latest.current = actions;
  });
  const shown = useRef(new Set<string>());

  function show(notification: Notification) {
    const { id, type, title, body, priority } = notification;
    const urgent = priority === "URGENT";
    shown.current.add(id);
    toast.show({
      id,
      title,
      body: [kindOf(notification), body].filter(Boolean).join(" · "),
      tone: urgent || type === "RUN_FAILED" ? "danger" : "accent",
      sticky: urgent,
      action: opens(notification)
        ? { label: "Open", run: () => latest.current.open(notification) }
        : undefined,
      onClose: () => urgent && remember(notification),
    });
  }

  const announce = useEffectEvent(() => {
    if (!data || document.hidden) return;
    const unread = data.filter(({ readAt }) => !readAt);
    for (const id of shown.current) if (!unread.some((each) => each.id === id)) toast.dismiss(id);

    const known = new Set([...announced(), ...shown.current]);
    const fresh = unread.filter(({ id }) => !known.has(id)).reverse();
    const ordinary = fresh.filter(({ priority }) => priority !== "URGENT");
    const elsewhere = ordinary.filter(({ session }) => !session || session.id !== shownSessionId);
    remember(...ordinary);
    if (elsewhere.length <= SHOWN_SINGLY) elsewhere.forEach(show);
    else
      toast.show({
        title: plural(elsewhere.length, "new notification"),
        action: { label: "Open the inbox", run: () => navigate("/inbox") },
      });
    fresh.filter(({ priority }) => priority === "URGENT").forEach(show);
  });

  useEffect(() => {
    const check = () => announce();
    check();
    document.addEventListener("visibilitychange", check);
    return () => document.removeEventListener("visibilitychange", check);
  }, [data]);
  return null;
}
