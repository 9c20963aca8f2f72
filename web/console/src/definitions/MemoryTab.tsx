import { MemoryEditor } from "../memory/MemoryEditor";
import { Callout } from "../ui";
import { nounOf, type Definition } from "./kinds";
import { useTakeOverWarning } from "./takeOver";

export function MemoryTab({ definition }: { definition: Definition }) {
  return (
    <>
      {!definition.toolGroups.includes("memory") && (
        <Callout>It does not read this page, since Memory is off among its tools.</Callout>
      )}
      <MemoryEditor
        subjectId={definition.id}
        description={`What this ${nounOf(definition)} starts with. It can repeat this to anyone who uses it.`}
        warning={useTakeOverWarning(definition)}
      />
    </>
  );
}
