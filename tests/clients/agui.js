// Talks to /agui with the real AG-UI client, which refuses events that are out of order.
// Each step adds messages, answers what the last run left open, and runs the agent once.
import { HttpAgent, buildResumeArray } from "@ag-ui/client";

const { url, key, steps } = JSON.parse(process.argv[2]);
const connect = () =>
  new HttpAgent({ url, threadId: "a thread/ü", headers: { authorization: `Bearer ${key}` } });
const print = (value) => console.log(JSON.stringify(value));

const warnings = [];
console.warn = (...words) => warnings.push(words.join(" "));

let agent = connect();
let pending = [];
for (const [index, { say, result, answer, reload, abortAt, ...parameters }] of steps.entries()) {
  if (reload) agent = connect();
  if (say) agent.addMessage({ id: `said-${index}`, role: "user", content: say });
  if (result) {
    agent.addMessage({ id: `ran-${index}`, role: "tool", toolCallId: pending[0], content: result });
  }
  if (answer) {
    const [{ id }] = agent.pendingInterrupts;
    parameters.resume = buildResumeArray(agent.pendingInterrupts, { [id]: answer });
  }
  const events = [];
  await agent.runAgent(parameters, {
    onEvent({ event }) {
      events.push(event);
      if (event.type === "RUN_FINISHED") pending = event.outcome.pendingToolCallIds;
      if (event.delta === "Lost") print("streaming");
      if (abortAt && event.delta === abortAt) agent.abortRun();
    },
  });
  print({ events, messages: agent.messages, warnings });
}
