// Runs the calls that an agent makes of this page's tools.
import { withRetries } from "../backoff.js";
import type { Client } from "../client.js";
import { toAntiphonError } from "../errors.js";
import { StoreBrowserResultDocument } from "./operations.generated.js";
import type { BrowserCall, BrowserTool } from "./types.js";

const TRIES = 8;

/** By client, since two stores may show one session and a call must run once. */
const started = new WeakMap<Client, Set<string>>();

/** Does nothing if the call is another client's, has been started, or needs a tool that is not here. */
export async function runBrowserCall(
  client: Client,
  call: BrowserCall,
  tools: readonly BrowserTool[],
): Promise<void> {
  const ids = started.get(client) ?? new Set();
  const tool = tools.find(({ name }) => name === call.toolCall.name);
  if (!call.isMine || !tool || ids.has(call.id)) return;
  started.set(client, ids.add(call.id));

  const submit = (outcome: { result: unknown } | { error: string }) =>
    withRetries(TRIES, () =>
      client.request(StoreBrowserResultDocument, {
        input: { browserCallId: call.id, clientId: client.id, ...outcome },
      }),
    );
  try {
    await submit({ result: (await tool.run(call.toolCall.arguments)) ?? {} });
  } catch (cause) {
    // A result that is refused, as for its size, is a failure that the agent should hear of too.
    await submit({ error: toAntiphonError(cause).message || "The tool failed." });
  }
}
