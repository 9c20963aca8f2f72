// What a session holds, waits for and has cost.

import { X } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { useRefresh, useViewer } from "../../data";
import { IconButton, Stack, Tabs, useDebounced } from "../../ui";
import { useRights, type Details } from "../details";
import { Artifacts } from "./Artifacts";
import { Documents, Files, OpenRequests, Records, SubAgents } from "./contents";
import * as api from "./inspector.generated";
import styles from "./Inspector.module.css";
import { Overview } from "./Overview";
import { Steps } from "./Steps";

const LIVE = [
  api.InspectorFactsDocument,
  api.InspectorArtifactsDocument,
  api.InspectorRecordsDocument,
  api.InspectorDocumentsDocument,
  api.InspectorFilesDocument,
  api.InspectorSubAgentsDocument,
  api.InspectorStepsDocument,
];
const TABS = [
  { value: "contents", label: "Contents" },
  { value: "details", label: "Details" },
  { value: "steps", label: "Model input" },
] as const;

interface Props {
  session: Details;
  onClose: () => void;
}

export default function Inspector({ session, onClose }: Props) {
  const [tab, setTab] = useState<(typeof TABS)[number]["value"]>("contents");
  const { can } = useViewer();
  const { owns } = useRights(session);
  const readsInput = owns && (session.agent?.canEdit ?? can("definitions:create"));
  const refresh = useRefresh();
  const seq = useDebounced(session.seq, 400);
  const read = useRef(seq);
  useEffect(() => {
    if (read.current !== seq) void refresh(LIVE);
    read.current = seq;
  }, [seq, refresh]);

  const { id } = session;
  return (
    <div className={styles.inspector}>
      <Tabs
        label="Inspector"
        value={tab}
        options={TABS.filter(({ value }) => value !== "steps" || readsInput)}
        onValue={setTab}
      >
        <Stack gap={5}>
          {tab === "contents" && (
            <>
              <OpenRequests id={id} />
              {can("records:read") && (
                <>
                  <Records id={id} />
                  <Documents id={id} />
                </>
              )}
              <Artifacts id={id} />
              <Files id={id} />
              <SubAgents id={id} />
            </>
          )}
          {tab === "details" && <Overview session={session} />}
          {tab === "steps" && <Steps id={id} />}
        </Stack>
      </Tabs>
      <IconButton
        size="sm"
        label="Close the inspector"
        icon={<X />}
        className={styles.close}
        onClick={onClose}
      />
    </div>
  );
}
