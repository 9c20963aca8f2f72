// The endpoints that Antiphon posts events to.

import { Pencil, Plus, RefreshCw, Webhook } from "lucide-react";
import { useState } from "react";
import { useMutation, useQuery } from "../../data";
import {
  Callout,
  Card,
  Empty,
  Facts,
  formatDateTime,
  humanize,
  Loaded,
  MenuItem,
  Page,
  Row,
  Switch,
} from "../../ui";
import { DeleteItem, DialogButton, RowMenu } from "../parts/actions";
import { SigningSecret } from "../parts/values";
import { Deliveries } from "./Deliveries";
import { EndpointDialog, RotateDialog } from "./EndpointDialogs";
import {
  SettingsDeleteEndpointDocument,
  SettingsEndpointsDocument,
  SettingsUpdateEndpointDocument,
  type SettingsEndpointFragment,
} from "./webhooks.generated";

export function Webhooks() {
  const query = useQuery(SettingsEndpointsDocument, {});
  return (
    <Page
      title="Webhooks"
      width="narrow"
      description="Antiphon posts events to your backend, signed as Standard Webhooks."
      actions={
        <DialogButton
          variant="primary"
          icon={<Plus />}
          dialog={(close) => <EndpointDialog onClose={close} />}
        >
          New endpoint
        </DialogButton>
      }
    >
      <Loaded query={query}>
        {({ webhookEndpoints }) =>
          webhookEndpoints.length === 0 ? (
            <Card>
              <Empty icon={<Webhook />} title="No endpoints yet">
                Add one to hear when a run or a turn ends, or an approval is requested.
              </Empty>
            </Card>
          ) : (
            webhookEndpoints.map((each) => <EndpointCard key={each.id} endpoint={each} />)
          )
        }
      </Loaded>
    </Page>
  );
}

function EndpointCard({ endpoint }: { endpoint: SettingsEndpointFragment }) {
  const { id: endpointId, url, enabled, goneAt, overlapEndsAt } = endpoint;
  const [dialog, setDialog] = useState<"edit" | "rotate">();
  const close = () => setDialog(undefined);
  const update = useMutation(SettingsUpdateEndpointDocument);
  const remove = useMutation(SettingsDeleteEndpointDocument, { success: "Endpoint deleted" });
  return (
    <Card
      title={url}
      description={endpoint.events.map(humanize).join(" · ")}
      actions={
        <RowMenu name={url}>
          <MenuItem icon={<Pencil />} onSelect={() => setDialog("edit")}>
            Edit
          </MenuItem>
          <MenuItem icon={<RefreshCw />} onSelect={() => setDialog("rotate")}>
            Rotate secret
          </MenuItem>
          <DeleteItem
            title="Delete this endpoint?"
            description={`Nothing more is sent to ${url}, and its log is deleted.`}
            onDelete={() => remove.mutate({ endpointId })}
          />
        </RowMenu>
      }
    >
      {goneAt && !enabled && (
        <Callout tone="warning">
          It answered 410 Gone on {formatDateTime(goneAt)}, and so was disabled.
        </Callout>
      )}
      <Facts
        items={{
          Secret: <SigningSecret value={endpoint.signingSecret} />,
          Overlap:
            overlapEndsAt && `Older secrets also sign until ${formatDateTime(overlapEndsAt)}.`,
        }}
      />
      <Row between>
        <Switch
          label="Enabled"
          checked={enabled}
          onValue={(on) => update.mutate({ input: { endpointId, enabled: on } })}
        />
        <DialogButton
          size="sm"
          dialog={(close) => <Deliveries endpoint={endpoint} onClose={close} />}
        >
          Delivery log
        </DialogButton>
      </Row>
      {dialog === "edit" && <EndpointDialog endpoint={endpoint} onClose={close} />}
      {dialog === "rotate" && <RotateDialog endpointId={endpointId} onClose={close} />}
    </Card>
  );
}
