// A model's Markdown. The console's policy loads no remote image, so each is a link.

import { Markdown } from "@antiphon/client/react";
import styles from "./Prose.module.css";

export function Prose({ text }: { text: string }) {
  return <Markdown className={styles.prose} text={text} images="link" />;
}
