// Sets a budget. Of one that exists, only the limit can change.

import { useState } from "react";
import { useMutation, useViewer } from "../../data";
import { Field, Grid, Input, Select, type Option } from "../../ui";
import { PersonChoice, useFields, type Person } from "../parts/fields";
import { FormDialog } from "../parts/FormDialog";
import {
  SettingsSetBudgetDocument,
  type SettingsBudgetFragment as Budget,
} from "./budgets.generated";
import { holderOf, limitOf } from "./Spent";

const SCOPES: Option<Budget["scope"]>[] = [
  { value: "WORKSPACE", label: "The whole workspace, together" },
  { value: "EACH_MEMBER", label: "Each member who has no budget of their own" },
  { value: "MEMBER", label: "One member" },
];
const UNITS: Option<Budget["unit"]>[] = [
  { value: "USD", label: "US dollars" },
  { value: "TOKENS", label: "Tokens" },
];
const PERIODS: Option<Budget["period"]>[] = [
  { value: "DAY", label: "Day" },
  { value: "MONTH", label: "Month" },
];

export function BudgetDialog({ budget, onClose }: { budget?: Budget; onClose: () => void }) {
  const { can } = useViewer();
  const [values, bind] = useFields({
    scope: budget?.scope ?? "WORKSPACE",
    unit: budget?.unit ?? "USD",
    period: budget?.period ?? "MONTH",
    limit: String(budget?.limit ?? ""),
  });
  const [member, setMember] = useState<Person | undefined>(budget?.member ?? undefined);
  const save = useMutation(SettingsSetBudgetDocument, {
    inlineError: true,
    onSuccess: onClose,
  });
  const forOne = values.scope === "MEMBER";
  const inDollars = values.unit === "USD";
  const input = { ...values, limit: Number(values.limit), memberId: forOne ? member?.id : null };
  return (
    <FormDialog
      title={budget ? "Change the limit" : "New budget"}
      description={
        budget
          ? `${holderOf(budget)}: now ${limitOf(budget)}.`
          : "It replaces any of the same scope, unit and period."
      }
      action="Save budget"
      disabled={forOne && !member}
      mutation={save}
      onSubmit={() => save.mutate({ input })}
      onClose={onClose}
    >
      {!budget && (
        <>
          <Field label="Applies to" name="scope">
            <Select
              options={SCOPES.filter(({ value }) => value !== "MEMBER" || can("members:read"))}
              {...bind("scope")}
            />
          </Field>
          {forOne && (
            <PersonChoice placeholder="Choose a member" value={member} onValue={setMember} />
          )}
          <Grid min={160}>
            <Field label="Unit" name="unit">
              <Select options={UNITS} {...bind("unit")} />
            </Field>
            <Field label="Period" name="period">
              <Select options={PERIODS} {...bind("period")} />
            </Field>
          </Grid>
        </>
      )}
      <Field
        label="Limit"
        name="limit"
        hint={`What was spent earlier in the period counts.${inDollars ? " Models with no known price are refused." : ""}`}
      >
        <Input required type="number" min={0} step={inDollars ? "any" : 1} {...bind("limit")} />
      </Field>
    </FormDialog>
  );
}
