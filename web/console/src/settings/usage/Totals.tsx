// The sum of a range's usage, in four figures.

import { useQuery } from "../../data";
import { formatCompact, formatCost, formatNumber, Loaded, plural, Text } from "../../ui";
import { SettingsUsageDocument } from "./usage.generated";
import styles from "./usage.module.css";

export function Totals(range: { since: string; until: string; memberId: string | undefined }) {
  const query = useQuery(SettingsUsageDocument, range, { keepPrevious: true });
  return (
    <Loaded query={query}>
      {({ usageReport }) => {
        const [sum] = usageReport.nodes;
        const figures = {
          Cost: formatCost(sum?.pricedCostUsd ?? 0),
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
                The cost leaves out {plural(sum.unpricedCalls, "call")} with no known price.
              </Text>
            )}
          </>
        );
      }}
    </Loaded>
  );
}
