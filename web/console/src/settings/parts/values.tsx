// Ways to show a value that several sections share.

import { Eye, EyeOff } from "lucide-react";
import { useState, type ReactNode } from "react";
import { CopyButton, IconButton, Row, Text } from "../../ui";
import styles from "./parts.module.css";

/** A table's cell of two lines. */
export function Titled({ title, children }: { title: ReactNode; children?: ReactNode }) {
  return (
    <div className={styles.titled}>
      <div>{title}</div>
      <Text muted small>
        {children}
      </Text>
    </div>
  );
}

export function Copyable({ value, label }: { value: string; label: string }) {
  return (
    <Row gap={1} className={styles.copyable}>
      <code>{value}</code>
      <CopyButton text={value} label={`Copy ${label}`} />
    </Row>
  );
}

/** Hidden until asked for, so that a shared screen does not give it away. */
export function SigningSecret({ value }: { value: string }) {
  const [shown, setShown] = useState(false);
  return (
    <Row gap={1} className={styles.copyable}>
      <code>{shown ? value : "••••••••••••"}</code>
      <IconButton
        size="sm"
        label={shown ? "Hide signing secret" : "Show signing secret"}
        icon={shown ? <EyeOff /> : <Eye />}
        onClick={() => setShown(!shown)}
      />
      <CopyButton text={value} label="Copy signing secret" />
    </Row>
  );
}
