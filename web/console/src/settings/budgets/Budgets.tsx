// The workspace's spending limits.

import { Plus, Wallet } from "lucide-react";
import { useMutation, usePagedQuery } from "../../data";
import { Empty, Page, PagedTable, RelativeTime, Text } from "../../ui";
import { DeleteItem, DialogButton, EditMenu } from "../parts/actions";
import { Titled } from "../parts/values";
import { BudgetDialog } from "./BudgetDialog";
import {
  SettingsBudgetsDocument,
  SettingsDeleteBudgetDocument,
  type SettingsBudgetFragment,
} from "./budgets.generated";
import { holderOf, limitOf, Spent } from "./Spent";

export function Budgets() {
  const query = usePagedQuery(SettingsBudgetsDocument, {}, (data) => data.budgets);
  return (
    <Page
      title="Budgets"
      width="narrow"
      description="Once one is spent, new work is refused until it resets. Days and months are UTC’s."
      actions={
        <DialogButton
          variant="primary"
          icon={<Plus />}
          dialog={(close) => <BudgetDialog onClose={close} />}
        >
          New budget
        </DialogButton>
      }
    >
      <PagedTable
        label="Budgets"
        query={query}
        columns={[
          {
            header: "Budget",
            cell: (budget) => <Titled title={holderOf(budget)}>{limitOf(budget)}</Titled>,
          },
          {
            header: "Spent",
            cell: ({ spent, ...budget }) =>
              spent === null ? (
                <Text muted small>
                  Counted for each
                </Text>
              ) : (
                <Spent {...budget} spent={spent} />
              ),
          },
          {
            header: "Resets",
            hideOnPhone: true,
            cell: (budget) => <RelativeTime value={budget.resetsAt} />,
          },
          { header: "Actions", kind: "actions", cell: (budget) => <BudgetMenu budget={budget} /> },
        ]}
        empty={
          <Empty icon={<Wallet />} title="No budgets yet">
            Limit what the workspace, or each person in it, spends in a day or a month.
          </Empty>
        }
      />
    </Page>
  );
}

function BudgetMenu({ budget }: { budget: SettingsBudgetFragment }) {
  const remove = useMutation(SettingsDeleteBudgetDocument, { success: "Budget deleted" });
  const name = `${holderOf(budget)}: ${limitOf(budget)}`;
  return (
    <EditMenu
      name={name}
      label="Change limit"
      dialog={(close) => <BudgetDialog budget={budget} onClose={close} />}
    >
      <DeleteItem
        title="Delete this budget?"
        description={name}
        onDelete={() => remove.mutate({ budgetId: budget.id })}
      />
    </EditMenu>
  );
}
