// Records have no subscription, so their pages read again when an agent may have written.

import { useRefresh } from "../data";
import { useInboxChanges } from "../inbox/live";
import { MemoryEditorPageDocument } from "../memory/memory.generated";
import { useReloadOnRuns } from "../monitoring/live";
import { RecordsDocumentDocument, RecordsDocumentsDocument } from "./documents/documents.generated";
import {
  RecordChatsDocument,
  RecordCommentsDocument,
  RecordHistoryDocument,
  RecordPageDocument,
} from "./record/record.generated";
import { RecordRowsDocument, RecordTypesDocument } from "./types/types.generated";

const SHOWN = [
  RecordTypesDocument,
  RecordRowsDocument,
  RecordPageDocument,
  RecordCommentsDocument,
  RecordHistoryDocument,
  RecordChatsDocument,
  RecordsDocumentsDocument,
  RecordsDocumentDocument,
  MemoryEditorPageDocument,
];

/** Reloads what is on screen whenever one of the viewer's turns ends or pauses, and as runs go on. */
export function useReloadAfterTurns() {
  const refresh = useRefresh();
  useReloadOnRuns(RecordPageDocument);
  useReloadOnRuns(RecordCommentsDocument);
  useReloadOnRuns(RecordHistoryDocument);
  useReloadOnRuns(RecordRowsDocument, 5000);
  useInboxChanges(({ session }) => {
    if (session && session.phase !== "RUNNING") void refresh(SHOWN);
  });
}
