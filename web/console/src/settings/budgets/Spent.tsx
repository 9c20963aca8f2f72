// A budget in words, and how much of it is gone.

import { formatCost, formatNumber, plural, Stack, Text } from "../../ui";
import type { SettingsBudgetFragment as Budget } from "./budgets.generated";
import styles from "./Spent.module.css";

type Limit = Pick<Budget, "unit" | "period" | "limit">;

export function holderOf({ scope, member }: Budget): string {
  return member?.name ?? (scope === "WORKSPACE" ? "The whole workspace" : "Each member");
}

/** "$5.00 a day". */
export function limitOf({ unit, period, limit }: Limit): string {
  return `${unit === "USD" ? formatCost(limit) : plural(limit, "token")} a ${period.toLowerCase()}`;
}

export function Spent({ unit, limit, spent }: Limit & { spent: number }) {
  const share = spent >= limit ? 1 : spent / limit;
  const tone = share === 1 ? "danger" : share >= 0.8 ? "warning" : "accent";
  return (
    <Stack gap={1}>
      <div aria-hidden className={styles.track}>
        <div style={{ width: `${share * 100}%`, background: `var(--${tone})` }} />
      </div>
      <Text muted small>
        {(unit === "USD" ? formatCost : formatNumber)(spent)} spent{share === 1 && ": used up"}
      </Text>
    </Stack>
  );
}
