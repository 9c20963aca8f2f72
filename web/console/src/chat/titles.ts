/** A session has no title until its first message. */
export function titleOf(session: { displayTitle: string | null }): string {
  return session.displayTitle ?? "Untitled chat";
}
