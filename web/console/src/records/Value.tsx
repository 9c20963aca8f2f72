// One value, shown as its attribute's type suggests.

import { Badge, formatDate, formatDateTime, Row, Text } from "../ui";
import { Named } from "./RecordLink";
import { plainText, type Attribute } from "./values";

const exact = new Intl.NumberFormat(undefined, { maximumFractionDigits: 20 });

/** A value that does not fit `type`, as an old one in the history may not, shows as plain text. */
export function Value({ type, value }: { type: Attribute["type"] | undefined; value: unknown }) {
  const text = plainText(value);
  const isTime = /^\d{4}-\d\d-\d\d/.test(text) && !isNaN(Date.parse(text));
  if (!text) return <Text muted>—</Text>;
  if (typeof value === "number") return exact.format(value);
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (Array.isArray(value))
    return (
      <Row wrap gap={1}>
        {value.map(plainText).map((choice) => (
          <Badge key={choice}>{choice}</Badge>
        ))}
      </Row>
    );
  if (type === "CHOICE") return <Badge>{text}</Badge>;
  if (type === "DATE" && isTime && text.length === 10) return formatDate(text);
  if (type === "DATE_TIME" && isTime) return formatDateTime(text);
  if (type === "EMAIL") return <a href={`mailto:${encodeURI(text).replace("?", "%3F")}`}>{text}</a>;
  if (type === "URL" && /^https?:\/\//i.test(text))
    return (
      <a href={text} target="_blank" rel="noreferrer">
        {text}
      </a>
    );
  if ((type === "RECORD" || type === "MEMBER") && /^(rec|mem)_/.test(text))
    return <Named id={text} />;
  return text;
}
