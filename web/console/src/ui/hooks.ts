// Small hooks that any page may need.

import { useEffect, useEffectEvent, useState, useSyncExternalStore } from "react";

export function useDebounced<T>(value: T, milliseconds = 200): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => {
      setSettled(value);
    }, milliseconds);
    return () => {
      clearTimeout(timer);
    };
  }, [value, milliseconds]);
  return settled;
}

const phone = matchMedia("(max-width: 720px)");

function onPhoneChange(changed: () => void) {
  phone.addEventListener("change", changed);
  return () => {
    phone.removeEventListener("change", changed);
  };
}

export function useIsPhone(): boolean {
  return useSyncExternalStore(onPhoneChange, () => phone.matches);
}

function onStorageChange(changed: () => void) {
  addEventListener("storage", changed);
  return () => {
    removeEventListener("storage", changed);
  };
}

/** Keeps a value in this browser, and tells this tab's hooks; the browser tells other tabs. */
export function store(name: string, value: string | null) {
  if (value === null) localStorage.removeItem(`antiphon:${name}`);
  else localStorage.setItem(`antiphon:${name}`, value);
  dispatchEvent(new Event("storage"));
}

export function stored(name: string): string | null {
  return localStorage.getItem(`antiphon:${name}`);
}

export function useStored(name: string): string | null {
  return useSyncExternalStore(onStorageChange, () => stored(name));
}

/** A choice that this browser remembers. The first of `choices` is the default. */
export function usePreference<const T extends string>(name: string, choices: readonly [T, ...T[]]) {
  const value = useStored(name);
  const choose = (choice: T) => {
    store(name, choice);
  };
  return [choices.find((choice) => choice === value) ?? choices[0], choose] as const;
}

/** Ctrl or Cmd, with a letter. */
export function useShortcut(letter: string, run: () => void) {
  const pressed = useEffectEvent((event: KeyboardEvent) => {
    if (!(event.ctrlKey || event.metaKey) || event.altKey || event.shiftKey) return;
    if (event.key.toLowerCase() !== letter) return;
    event.preventDefault();
    run();
  });
  useEffect(() => {
    addEventListener("keydown", pressed);
    return () => {
      removeEventListener("keydown", pressed);
    };
  }, []);
}

export function shortcutLabel(letter: string): string {
  return (navigator.userAgent.includes("Mac") ? "⌘" : "Ctrl+") + letter.toUpperCase();
}
