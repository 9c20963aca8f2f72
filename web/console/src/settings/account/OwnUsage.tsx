// What the viewer has spent this month, and the budgets that bind them.

import { useQuery } from "../../data";
import { Card, Loaded, RelativeTime, Row, Stack, Text } from "../../ui";
import { limitOf, Spent } from "../budgets/Spent";
import { thisMonth } from "../usage/ranges";
import { Totals } from "../usage/Totals";
import { SettingsAllowancesDocument } from "./account.generated";

export function OwnUsage({ memberId }: { memberId: string }) {
  const query = useQuery(SettingsAllowancesDocument, {});
  return (
    <Card title="Your usage" description="This month, by UTC.">
      <Totals {...thisMonth()} memberId={memberId} />
      <Loaded query={query}>
        {({ allowances }) =>
          allowances.length === 0 ? (
            <Text muted>No limit is set for you personally.</Text>
          ) : (
            allowances.map((each) => (
              <Stack key={`${each.scope} ${each.unit} ${each.period}`} gap={1}>
                <Row between wrap>
                  <Text strong>
                    {each.scope === "WORKSPACE" ? "Everyone together" : "You"}: {limitOf(each)}
                  </Text>
                  <Text muted small>
                    Resets <RelativeTime value={each.resetsAt} />
                  </Text>
                </Row>
                <Spent {...each} />
              </Stack>
            ))
          )
        }
      </Loaded>
    </Card>
  );
}
