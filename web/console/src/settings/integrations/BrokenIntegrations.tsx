// A notice of a broken connection does not say of which kind, so its page shows these too.

import { useQuery } from "../../data";
import { LinkButton, Section } from "../../ui";
import { InstallationCard } from "./InstallationCard";
import { InstallationsDocument } from "./integrations.generated";
import { SERVICES } from "./services";

export function BrokenIntegrations() {
  const installations = useQuery(InstallationsDocument, {}).data?.installations ?? [];
  const cards = installations.flatMap((installation) => {
    const { id, status, myAccount } = installation;
    const service = SERVICES.find(({ type }) => type === installation.service);
    return service && (status === "BROKEN" || myAccount?.problem)
      ? [<InstallationCard key={id} {...{ service, installation }} />]
      : [];
  });
  if (cards.length === 0) return null;
  return (
    <Section
      title="Integrations that are not working"
      actions={<LinkButton href="/settings/integrations">All integrations</LinkButton>}
    >
      {cards}
    </Section>
  );
}
