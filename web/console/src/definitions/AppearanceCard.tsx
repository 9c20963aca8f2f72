// An agent's avatar and starters.

import { RadioGroup } from "radix-ui";
import {
  AgentAvatar,
  AVATAR_COLORS,
  AVATAR_EXPRESSIONS,
  AVATAR_SHAPES,
  Card,
  Field,
  humanize,
  Input,
  Stack,
  Text,
  type Appearance,
} from "../ui";
import styles from "./definitions.module.css";
import type { DraftProps } from "./draft";
import { ListEditor } from "./fields";

export function AppearanceCard({ draft, change }: DraftProps) {
  const look = draft.appearance && {
    value: draft.appearance,
    onValue: (appearance: Appearance) => change({ appearance }),
  };
  return (
    <>
      <Card title="Starters" description="Prompts to offer on an empty chat.">
        <ListEditor
          noun="starter"
          blank=""
          max={4}
          value={draft.starters}
          onValue={(starters) => change({ starters })}
        >
          {(starter, onStarter, number) => (
            <Field label={`Starter ${number}`}>
              <Input maxLength={200} value={starter} onValue={onStarter} />
            </Field>
          )}
        </ListEditor>
      </Card>
      {look && (
        <Card title="Appearance">
          <Trait label="Shape" name="shape" choices={AVATAR_SHAPES} {...look} />
          <Trait label="Colour" name="color" choices={AVATAR_COLORS} {...look} />
          <Trait label="Face" name="expression" choices={AVATAR_EXPRESSIONS} {...look} />
        </Card>
      )}
    </>
  );
}

function Trait<Name extends keyof Appearance>(props: {
  label: string;
  name: Name;
  choices: readonly Appearance[Name][];
  value: Appearance;
  onValue: (appearance: Appearance) => void;
}) {
  const { label, name, choices, value, onValue } = props;
  return (
    <Stack gap={1}>
      <Text small muted>
        {label}
      </Text>
      <RadioGroup.Root
        aria-label={label}
        className={styles.swatches}
        value={value[name]}
        onValueChange={(choice) => onValue({ ...value, [name]: choice })}
      >
        {choices.map((choice) => (
          <RadioGroup.Item key={choice} value={choice} aria-label={humanize(choice)}>
            <AgentAvatar appearance={{ ...value, [name]: choice }} />
          </RadioGroup.Item>
        ))}
      </RadioGroup.Root>
    </Stack>
  );
}
