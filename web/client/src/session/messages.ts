// The messages that a client holds. Copies may come in any order, and the newest of each wins.
import type { ChatPageFragment } from "./fragments.generated.js";
import type { Message, ToolCall } from "./types.js";

export class Messages {
  /** The cursor of the page before those held, if there is one. */
  olderCursor: string | null = null;
  /** A message before this position is held back, since it would follow a gap. */
  private floor = -Infinity;
  private readonly byId = new Map<string, Message>();
  private readonly calls = new Map<string, ToolCall>();
  /** Kept so that a page that was read earlier cannot bring them back. */
  private readonly removed = new Set<string>();
  private sorted: { transcript: Message[]; queued: Message[] } | undefined;

  knows(id: string): boolean {
    return this.byId.has(id) || this.removed.has(id);
  }

  addPage({ nodes, pageInfo }: ChatPageFragment): void {
    for (const message of nodes) this.put(message);
    this.olderCursor = pageInfo.hasPreviousPage ? pageInfo.startCursor : null;
    this.floor = this.olderCursor ? (nodes[0]?.position ?? this.floor) : -Infinity;
    this.sorted = undefined;
  }

  put(message: Message): void {
    if (message.removed) this.remove(message.id);
    if (this.removed.has(message.id)) return;
    for (const part of message.parts) {
      if (part.__typename === "ToolCall") keepNewest(this.calls, part);
    }
    const held = this.byId.get(message.id);
    this.hold(held && held.seq >= message.seq ? held : message);
  }

  putCall(call: ToolCall): void {
    keepNewest(this.calls, call);
    const message = this.byId.get(call.messageId);
    if (message) this.hold(message);
  }

  remove(id: string): void {
    this.removed.add(id);
    if (this.byId.delete(id)) this.sorted = undefined;
  }

  lists(): { transcript: Message[]; queued: Message[] } {
    if (this.sorted) return this.sorted;
    const all = [...this.byId.values()];
    return (this.sorted = {
      transcript: all
        .filter(({ position }) => position !== null && position >= this.floor)
        .sort((a, b) => Number(a.position) - Number(b.position)),
      queued: all.filter(({ position }) => position === null).sort((a, b) => a.seq - b.seq),
    });
  }

  private hold(message: Message): void {
    const parts = message.parts.map((part) =>
      part.__typename === "ToolCall" ? (this.calls.get(part.id) ?? part) : part,
    );
    const next = sameItems(parts, message.parts) ? message : { ...message, parts };
    if (next === this.byId.get(next.id)) return;
    this.byId.set(next.id, next);
    this.sorted = undefined;
  }
}

export function keepNewest<Item extends { id: string; seq: number }>(
  items: Map<string, Item>,
  item: Item,
): void {
  if (item.seq > (items.get(item.id)?.seq ?? -1)) items.set(item.id, item);
}

export function sameItems(a: readonly unknown[], b: readonly unknown[]): boolean {
  return a === b || (a.length === b.length && a.every((item, index) => item === b[index]));
}
