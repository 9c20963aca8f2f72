// The sum of a range's usage, in four figures.

import { useQuery } from "../../data";
import { formatCompact, formatNumber, formatPartialCost, Loaded, plural, Text } from "../../ui";
import { SettingsUsageDocument } from "./usage.generated";
import styles from "./usage.module.css";

export function Totals(range: { since: string; until: string; memberId: string | undefined }) {
  const query = useQuery(SettingsUsageDocument, range, { keepPrevious: true });
  return (
    <Loaded query={query}>
      {({ usageReport }) => {
        const [sum] = usageReport.nodes;
        const figures = {
          Cost: formatPartialCost(sum?.pricedCostUsd ?? 0, sum?.unpricedCalls ?? 0),
          "Model calls": formatNumber(sum?.calls ?? 0),
          "Input tokens": formatCompact(sum?.usage.inputTokens ?? 0),
          "Output tokens": formatCompact(sum?.usage.outputTokens ?? 0),
        };
        return (
          <>
            <dl className={styles.totals}>
              {Object.entries(figures).map(([label, figure]) => (
                <div key={label}>
                  <dt>{label}</dt>
                  <dd>{figure}</dd>
                </div>
              ))}
            </dl>
            {sum && sum.unpricedCalls > 0 && (
              <Text muted small>
                No price is known for {plural(sum.unpricedCalls, "call")}.
              </Text>
            )}
          </>
        );
      }}
    </Loaded>
  );
}
