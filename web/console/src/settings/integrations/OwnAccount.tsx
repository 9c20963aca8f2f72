// The viewer's own account in a service, and linking and unlinking it.

import { useMutation, useViewer } from "../../data";
import { Button, Callout, Row } from "../../ui";
import { Titled } from "../parts/values";
import { LinkAccountDocument, UnlinkAccountDocument } from "./integrations.generated";
import type { Installation, Service } from "./service";

interface Props {
  service: Service;
  installation: Installation;
}

export function OwnAccount({ service, installation }: Props) {
  const { id: installationId, myAccount, status } = installation;
  const { can, member } = useViewer();
  const link = useMutation(LinkAccountDocument, {
    refresh: [],
    onSuccess: ({ linkAccount }) => location.assign(linkAccount.authorizationUrl),
  });
  const unlink = useMutation(UnlinkAccountDocument);
  const mayLink = member !== null && can("connectors:add") && status === "CONNECTED";
  if (!myAccount && !mayLink) return null;

  const obstacle = service.cannotLink?.(installation);
  const linkButton = mayLink && !obstacle && (
    <Button size="sm" loading={link.isPending} onClick={() => link.mutate({ installationId })}>
      {myAccount ? "Link it again" : "Link my account"}
    </Button>
  );
  return (
    <>
      <Row between wrap>
        <Titled title={`Your ${service.name} account`}>
          {myAccount ? `Linked as ${myAccount.name}` : (obstacle ?? service.accountPurpose)}
        </Titled>
        {myAccount ? (
          <Button
            size="sm"
            loading={unlink.isPending}
            onClick={() => unlink.mutate({ accountId: myAccount.id })}
          >
            Unlink
          </Button>
        ) : (
          linkButton
        )}
      </Row>
      {myAccount?.problem && (
        <Callout tone="warning" action={linkButton}>
          {myAccount.problem}
        </Callout>
      )}
    </>
  );
}
