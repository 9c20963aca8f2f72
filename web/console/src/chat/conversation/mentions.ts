// Mentions in a message's text. A record's is typed as `@Acme`, and sent as `@[Acme](rec_…)`.

export interface Mentioned {
  id: string;
  name: string;
}

const RECORD = /@\[([^[\]\n]+)\]\((rec_\w+)\)/g;

/** Matches `@` with one of the names, the longest that fits, as its one group. */
export function anyMention(named: readonly Mentioned[]): RegExp {
  const names = named
    .map(({ name }) => name.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"))
    .sort((a, b) => b.length - a.length);
  return new RegExp(`(?<!\\w)(@(?:${names.join("|")}))`, "g");
}

/** A name for a record that fits between brackets, and that no other mention has. */
export function nameFor(id: string, title: string, taken: readonly Mentioned[]): string {
  const plain = title.replace(/[\s[\]]+/g, " ").trim() || "Untitled";
  let name = plain;
  for (let n = 2; taken.some((each) => each.name === name && each.id !== id); n++)
    name = `${plain} (${n})`;
  return name;
}

export const isRecord = ({ id }: Mentioned) => id.startsWith("rec_");

export function withRecordIds(text: string, named: readonly Mentioned[]): string {
  if (!named.some(isRecord)) return text;
  return text.replace(anyMention(named), (mention) => {
    const record = named.find((each) => `@${each.name}` === mention && isRecord(each));
    return record ? `@[${record.name}](${record.id})` : mention;
  });
}

/** The text in pieces: words, and the records between them. */
export function splitAtRecords(text: string): (string | { id: string; title: string })[] {
  return text.split(RECORD).flatMap<string | { id: string; title: string }>((piece, index, all) => {
    if (index % 3 === 0) return piece;
    return index % 3 === 1 ? { title: piece, id: all[index + 1] ?? "" } : [];
  });
}
