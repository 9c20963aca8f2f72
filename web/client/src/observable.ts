// A value that can be watched, in the shape that React's `useSyncExternalStore` takes.

export interface Observable<Value> {
  getSnapshot: () => Value;
  /** Calls `listener` after changes, until the returned function is called. */
  subscribe: (listener: () => void) => () => void;
}

export function observable<Value>(value: Value): Observable<Value> & { set(next: Value): void } {
  const listeners = new Set<() => void>();
  return {
    getSnapshot: () => value,
    subscribe(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    set(next) {
      if (next === value) return;
      value = next;
      for (const listener of [...listeners]) listener();
    },
  };
}
