// The control for one attribute's value. It goes in a Field.

import { Check, X } from "lucide-react";
import { ToggleGroup } from "radix-ui";
import { useViewer } from "../data";
import {
  Button,
  IconButton,
  Input,
  MemberPicker,
  Row,
  Select,
  Text,
  Textarea,
  useFieldControl,
} from "../ui";
import { Named } from "./RecordLink";
import { RecordPicker } from "./RecordPicker";
import styles from "./records.module.css";
import { toValue, type Attribute } from "./values";

interface Props {
  attribute: Attribute;
  /** As `toText` gives it. */
  value: string;
  onValue: (text: string) => void;
  /** A text takes one line, so that Enter sends the form. */
  short?: boolean;
}

const NONE = { value: "", label: "—" };
const TRUTHS = [NONE, { value: "true", label: "Yes" }, { value: "false", label: "No" }];

export function ValueInput({ attribute, short, ...control }: Props) {
  switch (attribute.type) {
    case "TEXT":
      return short && !control.value.includes("\n") ? (
        <Input {...control} />
      ) : (
        <Textarea rows={1} {...control} />
      );
    case "BOOLEAN":
      return <Select options={TRUTHS} {...control} />;
    case "CHOICE": {
      const choices = attribute.choices.map((value) => ({ value, label: value }));
      return <Select options={[NONE, ...choices]} {...control} />;
    }
    case "MULTIPLE_CHOICE":
      return <Several attribute={attribute} {...control} />;
    case "RECORD":
    case "MEMBER":
      return <Reference attribute={attribute} {...control} />;
    case "DATE":
      return <Input type="date" max="9999-12-31" {...control} />;
    case "DATE_TIME":
      return <Input type="datetime-local" max="9999-12-31T23:59" {...control} />;
    case "EMAIL":
      return <Input inputMode="email" {...control} />;
    case "URL":
      return <Input inputMode="url" placeholder="https://" {...control} />;
    default:
      return <Input {...control} />;
  }
}

function Several({ attribute, value, onValue }: Props) {
  const parsed = toValue(attribute, value);
  const chosen = attribute.choices.filter((each) => Array.isArray(parsed) && parsed.includes(each));
  return (
    <ToggleGroup.Root
      type="multiple"
      aria-label={attribute.name}
      className={styles.choices}
      value={chosen}
      onValueChange={(now) => onValue(now.length ? JSON.stringify(now.toSorted()) : "")}
    >
      {attribute.choices.map((choice) => (
        <ToggleGroup.Item key={choice} value={choice}>
          {chosen.includes(choice) && <Check />}
          {choice}
        </ToggleGroup.Item>
      ))}
    </ToggleGroup.Root>
  );
}

function Reference({ attribute: { type, name, target }, value, onValue }: Props) {
  const { can, member } = useViewer();
  const face = (
    <Button {...useFieldControl()} className={styles.reference}>
      <Text truncate>{value ? <Named plain id={value} /> : "Choose…"}</Text>
    </Button>
  );
  const picker = { label: name, trigger: face, onPick: ({ id }: { id: string }) => onValue(id) };
  if (type === "MEMBER" && !can("members:read")) {
    const me = member ? [{ value: member.id, label: member.name }] : [];
    const other = value && value !== member?.id ? [{ value, label: "Another member" }] : [];
    return <Select options={[NONE, ...me, ...other]} value={value} onValue={onValue} />;
  }
  return (
    <Row gap={1}>
      {type === "RECORD" ? (
        <RecordPicker type={target} {...picker} />
      ) : (
        <MemberPicker {...picker} />
      )}
      {value && <IconButton label={`Clear ${name}`} icon={<X />} onClick={() => onValue("")} />}
    </Row>
  );
}
