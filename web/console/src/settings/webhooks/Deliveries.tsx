// An endpoint's delivery log, kept current while it is open.

import { Braces, RotateCw } from "lucide-react";
import { useState } from "react";
import { useMutation, usePagedQuery } from "../../data";
import {
  Badge,
  Dialog,
  Empty,
  humanize,
  IconButton,
  JsonView,
  PagedTable,
  plural,
  RelativeTime,
  Row,
  Segmented,
  type Option,
} from "../../ui";
import { DialogButton } from "../parts/actions";
import { Titled } from "../parts/values";
import {
  SettingsDeliveriesDocument,
  SettingsResendDocument,
  type SettingsEndpointFragment,
  type WebhookDeliveryStatus,
} from "./webhooks.generated";

const TONES = { PENDING: "warning", DELIVERED: "success", FAILED: "danger" } as const;
const STATUSES: Option<WebhookDeliveryStatus | "ALL">[] = [
  { value: "ALL", label: "All" },
  { value: "PENDING", label: "Pending" },
  { value: "FAILED", label: "Failed" },
];

export function Deliveries({
  endpoint,
  onClose,
}: {
  endpoint: SettingsEndpointFragment;
  onClose: () => void;
}) {
  const [status, setStatus] = useState<WebhookDeliveryStatus | "ALL">("ALL");
  const query = usePagedQuery(
    SettingsDeliveriesDocument,
    { endpointId: endpoint.id, status: status === "ALL" ? null : status },
    (data) => data.webhookDeliveries,
    { keepPrevious: true, refetchInterval: 3000 },
  );
  const resend = useMutation(SettingsResendDocument, { success: "Queued to be sent again" });
  return (
    <Dialog size="lg" title="Delivery log" description={endpoint.url} onClose={onClose}>
      <Segmented label="Status" options={STATUSES} value={status} onValue={setStatus} />
      <PagedTable
        label="Deliveries"
        query={query}
        columns={[
          {
            header: "Event",
            cell: (row) => (
              <Titled title={humanize(row.event)}>
                <RelativeTime value={row.createdAt} />
              </Titled>
            ),
          },
          {
            header: "Result",
            cell: (row) => (
              <Titled title={<Badge tone={TONES[row.status]}>{humanize(row.status)}</Badge>}>
                {[
                  plural(row.attempts, "attempt"),
                  row.httpStatus && `HTTP ${row.httpStatus}`,
                  row.error,
                ]
                  .filter(Boolean)
                  .join(" · ")}
                {row.nextAttemptAt && (
                  <>
                    {" "}
                    · next <RelativeTime value={row.nextAttemptAt} />
                  </>
                )}
              </Titled>
            ),
          },
          {
            header: "Actions",
            kind: "actions",
            cell: ({ id, payload }) => (
              <Row gap={1}>
                <DialogButton
                  size="sm"
                  variant="ghost"
                  aria-label="Show payload"
                  icon={<Braces />}
                  dialog={(close) => (
                    <Dialog size="lg" title="Payload" onClose={close}>
                      <JsonView label="payload" value={payload} />
                    </Dialog>
                  )}
                />
                <IconButton
                  size="sm"
                  label="Send again"
                  icon={<RotateCw />}
                  onClick={() => resend.mutate({ deliveryId: id })}
                />
              </Row>
            ),
          },
        ]}
        empty={<Empty title="No deliveries">The log keeps them for 7 days.</Empty>}
      />
    </Dialog>
  );
}
