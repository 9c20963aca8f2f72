// The models that the server offers, and how its operator adds one.

import { useState } from "react";
import { useQuery } from "../../data";
import {
  Badge,
  Card,
  CopyField,
  formatCompact,
  formatCost,
  Loaded,
  Page,
  Row,
  Table,
  Tabs,
  Text,
} from "../../ui";
import { SettingsModelsDocument } from "./models.generated";

const SETUPS: Record<string, string> = {
  Anthropic: "ANTHROPIC_API_KEY=… antiphon serve",
  OpenAI: "OPENAI_API_KEY=… antiphon serve",
  Gemini: "GEMINI_API_KEY=… antiphon serve",
  OpenRouter: "OPENROUTER_API_KEY=… antiphon serve",
  Ollama: "ANTIPHON_MODEL=ollama:qwen3:8b antiphon serve",
  Other: "ANTIPHON_MODEL=openai:my-model OPENAI_BASE_URL=https://models.example/v1 antiphon serve",
};

export function Models() {
  const query = useQuery(SettingsModelsDocument, {});
  return (
    <Page
      title="Models"
      width="narrow"
      description="They are set in the server’s environment. Prices are for a million tokens."
    >
      <Loaded query={query}>
        {({ models }) => (
          <>
            <Table
              label="Models"
              rows={models}
              columns={[
                {
                  header: "Model",
                  cell: ({ name, isDefault }) => (
                    <Row wrap>
                      <code>{name}</code>
                      {isDefault && <Badge tone="accent">Default</Badge>}
                    </Row>
                  ),
                },
                {
                  header: "Context",
                  kind: "number",
                  cell: ({ contextTokens }) =>
                    contextTokens === null ? "—" : formatCompact(contextTokens),
                },
                {
                  header: "Input",
                  kind: "number",
                  cell: (model) => formatCost(model.inputUsdPerMillion),
                },
                {
                  header: "Output",
                  kind: "number",
                  cell: (model) => formatCost(model.outputUsdPerMillion),
                },
              ]}
            />
            {models.every(({ provider }) => provider === "offline") ? (
              <Connect />
            ) : (
              <Text muted>
                <code>ANTIPHON_MODELS</code> offers more. A dash is a value that is unknown, which{" "}
                <code>ANTIPHON_MODEL_PRICES</code> or <code>ANTIPHON_MODEL_CONTEXT_TOKENS</code>{" "}
                supplies.
              </Text>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Connect() {
  const [provider, setProvider] = useState("Anthropic");
  const options = Object.keys(SETUPS).map((name) => ({ label: name, value: name }));
  return (
    <Card
      title="Connect a real model"
      description="The demo model only follows a script. Start the server again with a provider’s key, or with the address of a server that speaks OpenAI’s API."
    >
      <Tabs label="Provider" options={options} value={provider} onValue={setProvider}>
        <CopyField label="command" value={SETUPS[provider] ?? ""} />
      </Tabs>
    </Card>
  );
}
