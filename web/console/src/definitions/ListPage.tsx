// The cards of all agents, or of all routines.

import { Plus } from "lucide-react";
import { useState, type ComponentProps, type ReactNode } from "react";
import { useViewer } from "../data";
import { useActivity } from "../monitoring/live";
import { RunStatusBadge } from "../monitoring/runs";
import {
  Button,
  Card,
  CardLink,
  Empty,
  Facts,
  Grid,
  Loaded,
  LoadMore,
  Page,
  plural,
  RelativeTime,
  Row,
  Stack,
  Text,
  type Loadable,
} from "../ui";
import { MoreMenu, UseButton } from "./actions";
import { CreateDialog } from "./CreateDialog";
import styles from "./definitions.module.css";
import { KINDS, pathOf, type Kind, type Listed } from "./kinds";
import { Badges, Picture } from "./status";

interface Props {
  kind: Kind;
  description: string;
  icon: ReactNode;
  query: Loadable<Listed[]> & ComponentProps<typeof LoadMore>["query"];
}

export function ListPage({ kind, description, icon, query }: Props) {
  const { title, noun } = KINDS[kind];
  const [creating, setCreating] = useState(false);
  const create = useViewer().can("definitions:create") && (
    <Button variant="primary" icon={<Plus />} onClick={() => setCreating(true)}>
      New {noun}
    </Button>
  );
  return (
    <Page title={title} description={description} actions={create}>
      <Loaded query={query}>
        {(all) =>
          all.length === 0 ? (
            <Empty icon={icon} title={`No ${noun}s yet`}>
              {create && `Choose “New ${noun}” to start from a template, or from a blank page.`}
            </Empty>
          ) : (
            <Grid min={300}>
              {all.map((definition) => (
                <DefinitionCard key={definition.id} definition={definition} />
              ))}
            </Grid>
          )
        }
      </Loaded>
      <LoadMore query={query} />
      {creating && <CreateDialog kind={kind} onClose={() => setCreating(false)} />}
    </Page>
  );
}

function DefinitionCard({ definition }: { definition: Listed }) {
  return (
    <Card>
      <Row gap={3}>
        <Picture definition={definition} />
        <h2 className={styles.name}>
          <CardLink href={pathOf(definition)}>{definition.name}</CardLink>
        </h2>
        <MoreMenu definition={definition} />
      </Row>
      {definition.description && (
        <Text muted className={styles.summary}>
          {definition.description}
        </Text>
      )}
      <Stack className={styles.footer}>
        {definition.__typename === "Routine" && <Timing routine={definition} />}
        <Row between>
          <Badges definition={definition} />
          <UseButton definition={definition} size="sm" />
        </Row>
      </Stack>
    </Card>
  );
}

function Timing({ routine: { id, schedule, triggers } }: { routine: Listed }) {
  const summaries = useActivity().data;
  const { lastRunAt, lastRunStatus } = summaries?.find((each) => each.definitionId === id) ?? {};
  const listening = triggers.filter(({ enabled }) => enabled).length;
  const otherwise = listening > 0 ? `Set off by ${plural(listening, "trigger")}` : "By hand";
  return (
    <Facts
      items={{
        "Next run": schedule?.nextRunAt ? <RelativeTime value={schedule.nextRunAt} /> : otherwise,
        "Last run":
          lastRunAt && lastRunStatus ? (
            <Row wrap>
              <RelativeTime value={lastRunAt} />
              <RunStatusBadge status={lastRunStatus} />
            </Row>
          ) : (
            summaries && "Never"
          ),
      }}
    />
  );
}
