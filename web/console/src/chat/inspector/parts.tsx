// The inspector's groups and rows.

import type { ComponentProps, ReactNode } from "react";
import { Link } from "wouter";
import { Loaded, LoadMore, Stack, Text, type Loadable } from "../../ui";
import styles from "./Inspector.module.css";

export function Group({ title, children }: { title: string; children: ReactNode }) {
  return (
    <Stack gap={2}>
      <h2 className={styles.heading}>{title}</h2>
      {children}
    </Stack>
  );
}

interface ListProps<Node> {
  title: string;
  query: Loadable<Node[]> & ComponentProps<typeof LoadMore>["query"];
  empty: string;
  children: (nodes: Node[]) => ReactNode;
}

export function PagedGroup<Node>({ title, query, empty, children }: ListProps<Node>) {
  return (
    <Group title={title}>
      <Loaded query={query}>
        {(nodes) =>
          nodes.length ? <Items label={title}>{children(nodes)}</Items> : <Text muted>{empty}</Text>
        }
      </Loaded>
      <LoadMore query={query} />
    </Group>
  );
}

export function Items({ label, children }: { label: string; children: ReactNode }) {
  return (
    <ul aria-label={label} className={styles.items}>
      {children}
    </ul>
  );
}

interface ItemProps {
  icon: ReactNode;
  title: string;
  detail: ReactNode;
  mark?: ReactNode;
  /** A download. */
  href?: string;
  /** A path in the console. */
  page?: string;
  onOpen?: () => void;
}

export function Item({ icon, title, detail, mark, href, page, onOpen }: ItemProps) {
  const Tag = href ? "a" : onOpen ? "button" : "div";
  const content = (
    <>
      {icon}
      <span className={styles.lines}>
        <Text truncate>{title}</Text>
        <Text truncate muted small>
          {detail}
        </Text>
      </span>
      {mark}
    </>
  );
  return (
    <li>
      {page ? (
        <Link className={styles.item} href={page}>
          {content}
        </Link>
      ) : (
        <Tag className={styles.item} href={href} download={href && title} onClick={onOpen}>
          {content}
        </Tag>
      )}
    </li>
  );
}
