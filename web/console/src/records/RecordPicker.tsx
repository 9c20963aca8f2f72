// Finds a record by its words.

import { Box } from "lucide-react";
import type { ReactElement } from "react";
import { useQuery } from "../data";
import { Button, Picker, PickerList } from "../ui";
import { recordTitle, type NamedRecord } from "./names";
import { RecordsPickableDocument } from "./records.generated";

interface Props {
  onPick: (record: NamedRecord) => void;
  /** A type's key, to offer only its records. */
  type?: string | null;
  label?: string;
  trigger?: ReactElement;
}

/** The newest ten records that match, of those that the viewer can see. */
export function useRecordSearch(search: string | null, type?: string | null, enabled = true) {
  return useQuery(RecordsPickableDocument, { search, type }, { keepPrevious: true, enabled });
}

export function RecordPicker({ label = "Choose a record", trigger, ...props }: Props) {
  return (
    <Picker
      label={label}
      noun="records"
      trigger={trigger ?? <Button icon={<Box />}>{label}</Button>}
    >
      {(search) => <Matches search={search} {...props} />}
    </Picker>
  );
}

function Matches({ search, type, onPick }: Props & { search: string | null }) {
  return (
    <PickerList
      query={useRecordSearch(search, type)}
      pick={({ records }) => records}
      show={(record) => ({ name: recordTitle(record), detail: record.type.name })}
      none="No record was found."
      onPick={onPick}
    />
  );
}
