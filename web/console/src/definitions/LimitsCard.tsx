// Limits, budgets and the other switches.

import { Card, Grid, Switch } from "../ui";
import type { DraftProps } from "./draft";
import { NumberField } from "./fields";

export function LimitsCard({ draft, change, routine }: DraftProps & { routine: boolean }) {
  const unit = routine ? "run" : "turn";
  const number = (
    name: "maxSteps" | "tokenBudget" | "costBudget" | "historyWindow" | "concurrency",
  ) => ({ name, value: draft[name], onValue: (value: number | null) => change({ [name]: value }) });
  const toggle = (name: "hideToolDetails" | "declineApprovalsOnMessage" | "requiresPurpose") => ({
    checked: draft[name],
    onValue: (value: boolean) => change({ [name]: value }),
  });
  return (
    <>
      <Card title="Limits" description={`A ${unit} stops once it reaches its steps or a budget.`}>
        <Grid min={200}>
          <NumberField label={`Steps per ${unit}`} placeholder="Default" {...number("maxSteps")} />
          <NumberField
            label="Token budget"
            placeholder={routine ? "Default" : "No limit"}
            {...number("tokenBudget")}
          />
          <NumberField
            label="Cost budget (USD)"
            placeholder="No limit"
            fractions
            {...number("costBudget")}
          />
          <NumberField
            label="History window"
            hint="Earlier exchanges it reads."
            placeholder="All"
            {...number("historyWindow")}
          />
          <NumberField
            label="Runs at once"
            hint="Further runs wait in order."
            placeholder="Default"
            {...number("concurrency")}
          />
          <NumberField
            label="Approval timeout (minutes)"
            name="approvalTimeout"
            hint="Then the call is rejected."
            placeholder="Default"
            fractions
            value={draft.approvalTimeout && Number((draft.approvalTimeout / 60).toFixed(2))}
            onValue={(minutes) => change({ approvalTimeout: minutes && Math.round(minutes * 60) })}
          />
        </Grid>
      </Card>
      <Card title="Behaviour">
        <Switch
          label="Hide tool details"
          hint="Those who cannot edit it see its tool calls without arguments and results."
          {...toggle("hideToolDetails")}
        />
        <Switch
          label="A new message declines approvals"
          hint="Otherwise they stay open while the message is answered."
          {...toggle("declineApprovalsOnMessage")}
        />
        {!routine && (
          <Switch
            label="Require a purpose"
            hint="A chat must say what it is for before its first turn."
            {...toggle("requiresPurpose")}
          />
        )}
      </Card>
    </>
  );
}
