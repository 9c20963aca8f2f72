// Values to take away: a copy button, a line of code, a secret, and JSON.

import { Check, Copy } from "lucide-react";
import { useEffect, useState } from "react";
import { IconButton } from "./Button";
import styles from "./Copy.module.css";
import { Stack } from "./layout";
import { Callout } from "./States";
import { useToast } from "./toast";

export function CopyButton({
  text,
  label = "Copy",
}: {
  text: string | (() => string | Promise<string>);
  label?: string;
}) {
  const [copied, setCopied] = useState(false);
  const toast = useToast();
  useEffect(() => {
    if (!copied) return;
    const timer = setTimeout(setCopied, 1500, false);
    return () => {
      clearTimeout(timer);
    };
  }, [copied]);

  async function copy() {
    try {
      await navigator.clipboard.writeText(typeof text === "string" ? text : await text());
      setCopied(true);
    } catch {
      toast.show({
        tone: "danger",
        title: "It was not copied",
        body: "Try again, or select the text and copy it by hand.",
      });
    }
  }
  return (
    <IconButton
      size="sm"
      label={copied ? "Copied" : label}
      icon={copied ? <Check /> : <Copy />}
      onClick={() => void copy()}
    />
  );
}

/** An address, an id or a command. `label` is a noun, as in "webhook URL". */
export function CopyField({ value, label }: { value: string; label: string }) {
  return (
    <div className={styles.box}>
      <code className={styles.line}>{value}</code>
      <CopyButton text={value} label={`Copy ${label}`} />
    </div>
  );
}

/** A value that the server will never show again. */
export function Secret({ value, label }: { value: string; label: string }) {
  return (
    <Stack gap={2}>
      <CopyField value={value} label={label} />
      <Callout tone="warning">Copy this {label} now. It will not be shown again.</Callout>
    </Stack>
  );
}

/** Any value as indented JSON, except that a string shows as it is. */
export function JsonView({ value, label }: { value: unknown; label: string }) {
  const text = typeof value === "string" ? value : JSON.stringify(value ?? null, null, 2);
  return (
    <div className={styles.box}>
      <pre className={styles.json} role="group" aria-label={label} tabIndex={0}>
        {text}
      </pre>
      <CopyButton text={text} label={`Copy ${label}`} />
    </div>
  );
}
