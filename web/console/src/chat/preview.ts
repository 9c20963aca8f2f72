// A session's preview is Markdown put on one line and cut short, which no parser would read.

const MARKS: [mark: RegExp, kept: string][] = [
  [/!?\[([^\]]*)\]\([^)]*(?:\)|$)/g, "$1"], // a link or an image
  [/```\w*|`/g, ""],
  [/(?<!\w)(\*{1,3}|_{1,2}|~~)(?<words>[^\s*_](?:.*?\S)??)\1(?!\w)/g, "$<words>"],
  [/(?<!\w)\*\*(?=\S)/g, ""], // bold whose end was cut off
  [/(?<!\S)#{1,6} /g, ""],
  [/(?<=^|[.:!?] )[-*>] /g, ""], // a list or a quotation, where a line is likely to have begun
  [/\|(?: *:?-+:? *\|)+/g, ""], // the rule under a table's head
];

export function withoutMarks(preview: string): string {
  return MARKS.reduce((text, [mark, kept]) => text.replace(mark, kept), preview).trim();
}
