// Who sees a definition, and with whom a private one is shared.

import { X } from "lucide-react";
import { useMutation, usePagedQuery, useViewer } from "../data";
import {
  Avatar,
  Button,
  Card,
  Empty,
  Facts,
  IconButton,
  MemberPicker,
  PagedTable,
  Row,
  Section,
  Select,
  useConfirm,
} from "../ui";
import {
  ChangeVisibilityDocument,
  DefinitionSharesDocument,
  GrantAccessDocument,
  WithdrawAccessDocument,
} from "./access.generated";
import styles from "./definitions.module.css";
import { isDefinition, type Definition } from "./kinds";

const LEVELS = [
  { value: "VIEW", label: "Can view" },
  { value: "USE", label: "Can use" },
  { value: "EDIT", label: "Can edit" },
] as const;

const VISIBILITIES = {
  WORKSPACE: {
    title: "Open to the workspace",
    description: "Everyone in the workspace sees it, and their role says what they may do.",
    other: "PRIVATE",
    action: "Make private",
    warning:
      "Only its owner, and those whom it is shared with, will see it. Webhooks that others added get new URLs.",
  },
  PRIVATE: {
    title: "Private",
    description: "Only its owner, and those whom it is shared with, see it. Admins do not.",
    other: "WORKSPACE",
    action: "Open to the workspace",
    warning: "Every member will see it and can read its earlier runs. All its shares are removed.",
  },
} as const;

export function AccessTab({ definition }: { definition: Definition }) {
  const confirm = useConfirm();
  const setVisibility = useMutation(ChangeVisibilityDocument);
  const { title, description, other, action, warning } = VISIBILITIES[definition.visibility];
  async function flip() {
    if (await confirm({ title: `${action}?`, description: warning, action }))
      setVisibility.mutate({ input: { definitionId: definition.id, visibility: other } });
  }
  return (
    <>
      <Card
        title={title}
        description={description}
        actions={
          definition.canShare && (
            <Button loading={setVisibility.isPending} onClick={() => void flip()}>
              {action}
            </Button>
          )
        }
      >
        {definition.owner && <Facts items={{ Owner: definition.owner.name }} />}
      </Card>
      {definition.visibility === "PRIVATE" && <Shares definition={definition} />}
    </>
  );
}

function Shares({ definition: { id, canShare, owner } }: { definition: Definition }) {
  const { can } = useViewer();
  const shares = usePagedQuery(DefinitionSharesDocument, { id }, ({ node }) =>
    isDefinition(node) ? node.shares : null,
  );
  const grant = useMutation(GrantAccessDocument);
  const withdraw = useMutation(WithdrawAccessDocument);
  const share = (memberId: string, level: (typeof LEVELS)[number]["value"]) =>
    grant.mutate({ input: { definitionId: id, memberIds: [memberId], level } });
  const present = [owner, ...(shares.data ?? []).map(({ member }) => member)];
  return (
    <Section
      title="Shared with"
      description="A share never gives more than a person’s role allows."
      actions={
        canShare &&
        can("members:read") && (
          <MemberPicker
            exclude={present.flatMap((member) => member?.id ?? [])}
            onPick={(member) => share(member.id, "USE")}
          />
        )
      }
    >
      <PagedTable
        label="Shares"
        query={shares}
        empty={<Empty title="Not shared with anyone" />}
        columns={[
          {
            header: "Person",
            cell: ({ member }) => (
              <Row>
                <Avatar name={member.name} />
                {member.name}
              </Row>
            ),
          },
          {
            header: "Access",
            kind: "actions",
            cell: ({ member, level }) =>
              canShare ? (
                <Row>
                  <Select
                    aria-label={`Access for ${member.name}`}
                    className={styles.level}
                    options={LEVELS}
                    value={level}
                    onValue={(next) => share(member.id, next)}
                  />
                  <IconButton
                    label={`Remove ${member.name}`}
                    icon={<X />}
                    onClick={() =>
                      withdraw.mutate({ input: { definitionId: id, memberId: member.id } })
                    }
                  />
                </Row>
              ) : (
                LEVELS.find(({ value }) => value === level)?.label
              ),
          },
        ]}
      />
    </Section>
  );
}
