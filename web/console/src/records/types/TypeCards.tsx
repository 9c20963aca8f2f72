// The workspace's object types, or a way to make the first.

import { Boxes, Plus } from "lucide-react";
import { useState } from "react";
import { useQuery, useViewer } from "../../data";
import { Badge, Button, Card, CardLink, Empty, Grid, Loaded, Row, Text } from "../../ui";
import { typePath } from "../names";
import styles from "../records.module.css";
import { BLANK, TEMPLATES, type ObjectType, type Shape } from "./shapes";
import { NewTypeDialog } from "./TypeDialog";
import { RecordTypesDocument } from "./types.generated";

const SHOWN_ATTRIBUTES = 6;

export function TypeCards() {
  const query = useQuery(RecordTypesDocument, {});
  const manages = useViewer().can("records:manage");
  const [initial, begin] = useState<Shape>();
  const create = manages && (
    <Button variant="primary" icon={<Plus />} onClick={() => begin(BLANK)}>
      New type
    </Button>
  );
  const starts = manages && (
    <Row wrap className={styles.centred}>
      {TEMPLATES.map((template) => (
        <Button key={template.name} onClick={() => begin(template)}>
          {template.name}
        </Button>
      ))}
      {create}
    </Row>
  );
  return (
    <>
      <Loaded query={query}>
        {({ objectTypes }) =>
          objectTypes.length === 0 ? (
            <Empty icon={<Boxes />} title="No record types yet" action={starts}>
              A type says what its records hold, as a deal has an amount and a stage. Agents can
              then read and update them, and routines can watch them.{" "}
              {manages
                ? "Start from an example, or have a chat in architect mode draft some."
                : "An admin can make the first one."}
            </Empty>
          ) : (
            <>
              {create && <Row className={styles.ended}>{create}</Row>}
              <Grid>
                {objectTypes.map((type) => (
                  <TypeCard key={type.id} type={type} />
                ))}
              </Grid>
            </>
          )
        }
      </Loaded>
      {initial && <NewTypeDialog initial={initial} onClose={() => begin(undefined)} />}
    </>
  );
}

function TypeCard({ type: { key, name, description, attributes } }: { type: ObjectType }) {
  const more = attributes.length - SHOWN_ATTRIBUTES;
  return (
    <Card className={styles.words}>
      <h2>
        <CardLink href={typePath(key)}>{name}</CardLink>
      </h2>
      {description && <Text muted>{description}</Text>}
      <Row wrap gap={1}>
        {attributes.slice(0, SHOWN_ATTRIBUTES).map((each) => (
          <Badge key={each.key}>{each.name}</Badge>
        ))}
        {more > 0 && <Badge>+{more}</Badge>}
      </Row>
    </Card>
  );
}
