// One stored message, with its tool calls and the runs that they launched.

import { startedRunId, type Message, type MessagePart, type ToolCall } from "@antiphon/client";
import { html, nothing } from "lit-html";
import { icon } from "./icons";
import { markdown } from "./markdown";

const STATES: Record<ToolCall["state"], string> = {
  PENDING: "Waiting",
  RUNNING: "Running",
  SUCCEEDED: "Done",
  FAILED: "Failed",
  REJECTED: "Rejected",
  CANCELLED: "Cancelled",
  UNKNOWN: "Outcome unknown",
};

type RunLink = string | null;

export function message(shown: Message, viewerId: string | undefined, runLink: RunLink) {
  const { role, author, text, parts, removed } = shown;
  if (removed) return html`<p class="message note">This message was removed.</p>`;
  if (role === "ASSISTANT")
    return html`<div class="message">${parts.map((each) => part(each, runLink))}</div>`;
  if (role !== "USER") return text ? html`<p class="message note">${text}</p>` : nothing;
  const other = author && viewerId && author.id !== viewerId;
  return html`
    <div class="message ${other ? "other" : "own"}">
      ${other ? html`<span class="note">${author.name}</span>` : nothing}
      ${text ? html`<p class="bubble">${text}</p>` : nothing}
      ${parts.map((each) => (each.__typename === "FilePart" ? html`<p class="file note">${icon("clip")}${each.name}</p>` : nothing))}
    </div>
  `;
}

function part(shown: MessagePart, runLink: RunLink) {
  switch (shown.__typename) {
    case "TextPart":
      return markdown(shown.text);
    case "ReasoningPart":
      return folded("Thinking", markdown(shown.text));
    case "ToolCall":
      return toolCall(shown, runLink);
    default:
      return nothing;
  }
}

function toolCall(call: ToolCall, runLink: RunLink) {
  const summary = html`${toolName(call.name)}
    <span class="state" data-state=${call.state}>${STATES[call.state]}</span>`;
  const runId = startedRunId(call);
  const href = runId && runLink && runAddress(runLink, runId);
  return html`
    ${
      call.detailsHidden
        ? html`<p class="note">${summary}</p>`
        : folded(summary, [json("Arguments", call.arguments), json("Result", call.result)])
    }
    ${
      runId
        ? html`<p class="card run">
            A run was started.
            ${href ? html`<a href=${href} target="_blank" rel="noopener">View run</a>` : nothing}
          </p>`
        : nothing
    }
  `;
}

function runAddress(template: string, runId: string): string | null {
  const address = template.replaceAll("{runId}", encodeURIComponent(runId));
  const valid = URL.canParse(address, document.baseURI);
  return valid && /^https?:$/.test(new URL(address, document.baseURI).protocol) ? address : null;
}

function folded(summary: unknown, body: unknown) {
  return html`<details>
    <summary>${icon("chevron")}${summary}</summary>
    ${body}
  </details>`;
}

/** `list_notes` as "List notes". */
export function toolName(name: string): string {
  if (name.startsWith("run_rtn_")) return "Run a routine";
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
}

export function json(label: string, value: unknown) {
  if (value === null) return nothing;
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  return html`<pre role="group" aria-label=${label} tabindex="0">${text}</pre>`;
}
