// Pictures of people and agents. Both are decoration: show the name beside them.

import styles from "./Avatar.module.css";
import type { AppearanceFragment } from "./Avatar.generated";

export type Appearance = Pick<AppearanceFragment, "shape" | "color" | "expression">;

export const AVATAR_COLORS = [
  "RED",
  "ORANGE",
  "YELLOW",
  "GREEN",
  "TEAL",
  "BLUE",
  "INDIGO",
  "PURPLE",
  "PINK",
  "GRAY",
] as const;
export const AVATAR_SHAPES = [
  "CIRCLE",
  "SQUARE",
  "TRIANGLE",
  "DIAMOND",
  "PENTAGON",
  "HEXAGON",
  "STAR",
  "HEART",
  "CLOUD",
  "DROP",
  "LEAF",
  "MOON",
] as const;
export const AVATAR_EXPRESSIONS = ["CALM", "CHEERFUL"] as const;

/** An outline in a box of 48, and the centre of its face. A thick stroke rounds the corners. */
const SHAPES: Record<Appearance["shape"], [outline: string, x: number, y: number]> = {
  CIRCLE: ["M24 5a19 19 0 1 0 0 38a19 19 0 0 0 0-38Z", 24, 24],
  SQUARE: ["M13 7h22a6 6 0 0 1 6 6v22a6 6 0 0 1-6 6H13a6 6 0 0 1-6-6V13a6 6 0 0 1 6-6Z", 24, 24],
  TRIANGLE: ["M24 6 44 41H4Z", 24, 30],
  DIAMOND: ["M24 4 44 24 24 44 4 24Z", 24, 24],
  PENTAGON: ["M24 5 44 19.5 36.5 42h-25L4 19.5Z", 24, 25],
  HEXAGON: ["M24 4 41.5 14v20L24 44 6.5 34V14Z", 24, 24],
  STAR: ["M24 5 31 16.5 44 19.5 35.5 29.5 36.5 43 24 38 11.5 43 12.5 29.5 4 19.5 17 16.5Z", 24, 26],
  HEART: ["M24 42C12 34 4 27 4 18 4 7 19 4 24 14 29 4 44 7 44 18c0 9-8 16-20 24Z", 24, 24],
  CLOUD: ["M13 38a9 9 0 0 1-1.5-17.9 12.6 12.6 0 0 1 25 0A9 9 0 0 1 35 38Z", 24, 26],
  DROP: ["M24 4c7 8 15 15 15 25a15 15 0 0 1-30 0c0-10 8-17 15-25Z", 24, 28],
  LEAF: ["M41 7v16a18 18 0 0 1-18 18H7V25A18 18 0 0 1 25 7Z", 24, 24],
  MOON: ["M22 5a19 19 0 1 0 21 21A15 15 0 0 1 22 5Z", 19, 30],
};

const GENERAL: Appearance = { shape: "CIRCLE", color: "INDIGO", expression: "CALM" };
const paint = (color: string) => `var(--${color.toLowerCase()})`;

/** Without an `appearance`, it is the general assistant's. */
export function AgentAvatar({
  appearance,
  size = 32,
}: {
  appearance?: Appearance | null | undefined;
  size?: number;
}) {
  const { shape, color, expression } = appearance ?? GENERAL;
  const [outline, x, y] = SHAPES[shape];
  return (
    <svg
      aria-hidden
      width={size}
      height={size}
      viewBox="0 0 48 48"
      strokeLinejoin="round"
      strokeLinecap="round"
      style={{ color: paint(color) }}
    >
      <path d={outline} fill="currentColor" stroke="currentColor" strokeWidth={6} />
      <g className={styles.face} transform={`translate(${String(x)} ${String(y)})`}>
        <path d="M-5.5-4v2M5.5-4v2" strokeWidth={3.6} />
        {expression === "CHEERFUL" ? (
          <path d="M-4 3.5a4 4 0 0 0 8 0Z" fill="currentColor" />
        ) : (
          <path d="M-3 4.5q3 1.8 6 0" />
        )}
      </g>
    </svg>
  );
}

/** Initials, on a colour that follows from the name. */
export function Avatar({ name, size = 28 }: { name: string; size?: number }) {
  const initials = (name.match(/(?<!\S)[\p{L}\p{N}]/gu) ?? ["?"]).slice(0, 2).join("");
  const sum = new TextEncoder().encode(name).reduce((total, byte) => total + byte, 0);
  const color = paint(AVATAR_COLORS[sum % AVATAR_COLORS.length] ?? "GRAY");
  return (
    <span
      aria-hidden
      className={styles.person}
      data-initials={initials}
      style={{ width: size, height: size, fontSize: size * 0.4, color }}
    />
  );
}
