// The workspace's apps in Slack and GitHub, and one's own accounts there.

import { Plus } from "lucide-react";
import { useQuery, useViewer } from "../../data";
import { Card, Empty, Loaded, Page, Section } from "../../ui";
import { DialogButton } from "../parts/actions";
import { CallbackOutcome } from "../parts/CallbackOutcome";
import { InstallationCard } from "./InstallationCard";
import { FinishIntegrationFlowDocument, InstallationsDocument } from "./integrations.generated";
import type { Installation, Service } from "./service";
import { SERVICES } from "./services";

export default function Integrations() {
  const query = useQuery(InstallationsDocument, {});
  return (
    <Page
      title="Integrations"
      width="narrow"
      description="The workspace’s own apps in other services. An agent or routine listens to one under Triggers, on its own page."
    >
      <CallbackOutcome
        name="integration_callback"
        finish={FinishIntegrationFlowDocument}
        failure="That could not be finished."
        success={({ finishIntegrationFlow: { installation } }) =>
          installation.myAccount
            ? `You have linked ${installation.myAccount.name} through ${installation.name}.`
            : `You have created ${installation.name}. Next, choose the repositories that it covers.`
        }
      />
      <Loaded query={query}>
        {({ installations }) =>
          SERVICES.map((service) => (
            <ServiceSection
              key={service.type}
              service={service}
              installations={installations.filter((each) => each.service === service.type)}
            />
          ))
        }
      </Loaded>
    </Page>
  );
}

interface Props {
  service: Service;
  installations: Installation[];
}

function ServiceSection({ service, installations }: Props) {
  const { name, icon, purpose, SetUp } = service;
  const manages = useViewer().can("connectors:manage");
  return (
    <Section
      title={name}
      description={purpose}
      actions={
        manages && (
          <DialogButton icon={<Plus />} dialog={(close) => <SetUp onClose={close} />}>
            Set up {name}
          </DialogButton>
        )
      }
    >
      {installations.length === 0 && (
        <Card>
          <Empty icon={icon} title={`No ${name} app yet`}>
            {!manages && "Someone who manages connectors can set one up."}
          </Empty>
        </Card>
      )}
      {installations.map((installation) => (
        <InstallationCard key={installation.id} {...{ service, installation }} />
      ))}
    </Section>
  );
}
