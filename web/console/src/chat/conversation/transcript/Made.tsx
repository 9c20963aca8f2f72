// The files, agents and routines that some calls made, in view while the calls are folded.

import { Bot, Repeat } from "lucide-react";
import { Link } from "wouter";
import { KINDS, pathOf } from "../../../definitions/kinds";
import { Chip, MadeFile } from "../Files";
import styles from "../Files.module.css";
import { definitionOf, filesOf } from "./products";
import type { Work } from "./rows";

export function Made({ work }: { work: readonly Work[] }) {
  const calls = work.filter((item) => typeof item !== "string");
  const files = calls.flatMap(filesOf);
  const definitions = calls.flatMap(definitionOf);
  if (!files.length && !definitions.length) return null;
  return (
    <div className={styles.files}>
      {files.map((file, index) => (
        <MadeFile key={index} {...file} />
      ))}
      {definitions.map((each, index) => (
        <Chip
          key={index}
          icon={each.__typename === "Agent" ? <Bot /> : <Repeat />}
          name={<Link href={pathOf(each)}>{each.name}</Link>}
          detail={`${each.created ? "New" : "Changed"} ${KINDS[each.__typename].noun}${
            each.on ? "" : ", left switched off"
          }`}
        />
      ))}
    </div>
  );
}
