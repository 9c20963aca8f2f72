// Pages, cards, and the boxes that space things out.

import { ChevronLeft } from "lucide-react";
import { Fragment, type ComponentProps, type ReactNode } from "react";
import { Link } from "wouter";
import { cx } from "./cx";
import styles from "./layout.module.css";

interface PageProps {
  /** Also the title of the browser's tab. */
  title: string;
  description?: ReactNode;
  /** Goes before the title, as an avatar does. */
  media?: ReactNode;
  actions?: ReactNode;
  back?: { href: string; label: string };
  width?: "narrow" | "wide";
  children: ReactNode;
}

/** A scrolling page with its header. Its children are spaced evenly. */
export function Page({
  title,
  description,
  media,
  actions,
  back,
  width = "wide",
  children,
}: PageProps) {
  return (
    <div className={styles.scroller}>
      <title>{`${title} · Antiphon`}</title>
      <div className={cx(styles.page, styles[width])}>
        <header className={styles.header}>
          {back && (
            <div className={styles.back}>
              <Link href={back.href}>
                <ChevronLeft />
                {back.label}
              </Link>
            </div>
          )}
          {media}
          <div className={styles.titles}>
            <h1>{title}</h1>
            {description && <div className={styles.muted}>{description}</div>}
          </div>
          {actions && <Row wrap>{actions}</Row>}
        </header>
        {children}
      </div>
    </div>
  );
}

interface SectionProps {
  title?: string;
  description?: ReactNode;
  actions?: ReactNode;
  className?: string | undefined;
  children?: ReactNode;
}

/** A titled part of a page, with no frame. */
export function Section({ title, description, actions, className, children }: SectionProps) {
  return (
    <section className={cx(styles.section, className)}>
      {title && (
        <div className={styles.header}>
          <div className={styles.titles}>
            <h2>{title}</h2>
            {description && <div className={styles.muted}>{description}</div>}
          </div>
          {actions && <Row wrap>{actions}</Row>}
        </div>
      )}
      {children}
    </section>
  );
}

/** A Section in a frame. */
export function Card({ className, ...rest }: SectionProps) {
  return <Section className={cx(styles.card, className)} {...rest} />;
}

/** In a Card, makes all of it a link. Buttons in the card still work. */
export function CardLink({ href, children }: { href: string; children: ReactNode }) {
  return (
    <Link href={href} className={styles.cardLink}>
      {children}
    </Link>
  );
}

interface BoxProps extends Omit<ComponentProps<"div">, "style"> {
  /** A step of the space scale. */
  gap?: 1 | 2 | 3 | 4 | 5 | 6;
}

const space = (step: number) => `var(--space-${String(step)})`;

export function Stack({ gap = 4, className, ...rest }: BoxProps) {
  return <div className={cx(styles.stack, className)} style={{ gap: space(gap) }} {...rest} />;
}

export function Row({
  gap = 2,
  wrap,
  between,
  className,
  ...rest
}: BoxProps & { wrap?: boolean; between?: boolean }) {
  return (
    <div
      className={cx(styles.row, wrap && styles.wrap, between && styles.between, className)}
      style={{ gap: space(gap) }}
      {...rest}
    />
  );
}

/** As many equal columns of at least `min` pixels as fit. */
export function Grid({ gap = 4, min = 280, className, ...rest }: BoxProps & { min?: number }) {
  const gridTemplateColumns = `repeat(auto-fill, minmax(min(${String(min)}px, 100%), 1fr))`;
  return (
    <div
      className={cx(styles.grid, className)}
      style={{ gap: space(gap), gridTemplateColumns }}
      {...rest}
    />
  );
}

export function Text({
  muted,
  small,
  strong,
  truncate,
  className,
  ...rest
}: ComponentProps<"span"> & {
  muted?: boolean;
  small?: boolean;
  strong?: boolean;
  truncate?: boolean;
}) {
  return (
    <span
      className={cx(
        muted && styles.muted,
        small && styles.small,
        strong && styles.strong,
        truncate && styles.truncate,
        className,
      )}
      {...rest}
    />
  );
}

/** Labelled values. One that is null, undefined or false is left out. */
export function Facts({ items }: { items: Record<string, ReactNode> }) {
  return (
    <dl className={styles.facts}>
      {Object.entries(items).map(
        ([label, value]) =>
          (value ?? false) !== false && (
            <Fragment key={label}>
              <dt className={styles.muted}>{label}</dt>
              <dd>{value}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}
