// The message being written, with its files. It outlasts a reload.

import type { Attachment } from "@antiphon/client";
import { useClient } from "@antiphon/client/react";
import { useRef, useState } from "react";
import { useMutation } from "../../../data";
import { errorMessage } from "../../../ui";
import { formatSize } from "../Files";
import { kept, useKeep } from "../kept";
import type { Mentioned } from "../mentions";
import { useDefaults } from "../queries";
import { ComposerDropFileDocument } from "./composer.generated";

const MAX_FILES = 10;

interface Draft {
  text: string;
  /** Without their addresses, which are credentials. */
  files: Omit<Attachment, "url">[];
  mentions: Mentioned[];
}

export interface Upload {
  key: number;
  name: string;
  progress: number;
  error?: string;
  abort: AbortController;
}

const EMPTY: Draft = { text: "", files: [], mentions: [] };

export function useDraft(sessionId: string | null) {
  const client = useClient();
  const name = `draft:${sessionId ?? "new"}`;
  const [draft, setDraft] = useState(() => ({ ...EMPTY, ...kept<Draft>(name) }));
  useKeep(name, draft.text || draft.files.length ? draft : null);
  const [uploads, setUploads] = useState<Upload[]>([]);
  const count = useRef(0);
  const types = useDefaults().data?.acceptedFileTypes;
  const drop = useMutation(ComposerDropFileDocument, { refresh: [], inlineError: true });

  const forget = (key: number) => setUploads((all) => all.filter((each) => each.key !== key));

  async function upload(file: File, room: boolean) {
    const key = count.current++;
    const abort = new AbortController();
    const note = (news: Partial<Upload>) =>
      setUploads((all) => all.map((each) => (each.key === key ? { ...each, ...news } : each)));
    setUploads((all) => [...all, { key, name: file.name, progress: 0, abort }]);
    const most = types ? Math.max(...types.map(({ maxBytes }) => maxBytes)) : Infinity;
    if (!room) return note({ error: `A message takes ${MAX_FILES} files at most.` });
    if (file.size > most) return note({ error: `No file can be over ${formatSize(most)}.` });
    try {
      const {
        id,
        name,
        kind,
        mediaType,
        size,
        note: remark,
      } = await client.upload(file, {
        signal: abort.signal,
        onProgress: (progress) => note({ progress }),
      });
      const stored = { id, name, kind, mediaType, size, note: remark };
      setDraft((now) => ({ ...now, files: [...now.files, stored] }));
      forget(key);
    } catch (error) {
      note({ error: errorMessage(error) });
    }
  }

  const underWay = uploads.filter(({ error }) => !error).length;
  return {
    ...draft,
    uploads,
    uploading: underWay > 0,
    accept: types?.flatMap(({ extensions }) => extensions).join(),
    write: (text: string) => setDraft((now) => ({ ...now, text })),
    mention: (named: Mentioned) =>
      setDraft((now) => ({ ...now, mentions: [...now.mentions, named] })),
    attach(files: Iterable<File>) {
      const room = MAX_FILES - draft.files.length - underWay;
      [...files].forEach((file, index) => void upload(file, index < room));
    },
    cancel({ key, abort }: Upload) {
      abort.abort();
      forget(key);
    },
    detach(fileId: string) {
      setDraft((now) => ({ ...now, files: now.files.filter(({ id }) => id !== fileId) }));
      // Should this fail, the server drops the file within a day.
      drop.mutate({ input: { fileId } });
    },
    clear() {
      setDraft(EMPTY);
      setUploads([]);
    },
  };
}
