"""Ready-made setups to start from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from models.agents import DefinitionKind
from models.triggers import TriggerType
from services.access import Caller
from services.context import Context
from services.permissions import Permission
from services.tools.descriptors import Group
from services.tools.host import workspace_host_tools

AGENT, ROUTINE = DefinitionKind.AGENT, DefinitionKind.ROUTINE


@dataclass(frozen=True, slots=True)
class Template:
    id: str
    kind: DefinitionKind
    content: Mapping[str, Any]
    cron: str | None = None
    triggers: tuple[TriggerType, ...] = ()


def _record(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": [*properties]}


_TEXT = {"type": "string"}
_WEBHOOK = (TriggerType.WEBHOOK,)

TEMPLATES = (
    Template(
        "ticket-triage",
        ROUTINE,
        {
            "name": "Ticket triage",
            "description": "Sorts each support ticket that is posted to it by kind and urgency.",
            "instructions": "Read the support ticket in the input. Choose its category, and sum "
            "it up in one sentence. It is urgent only if someone cannot work, or data is at risk.",
            "tool_groups": [],
            "output_schema": _record(
                category={"type": "string", "enum": ["bug", "question", "billing", "other"]},
                urgent={"type": "boolean"},
                summary=_TEXT,
            ),
        },
        triggers=_WEBHOOK,
    ),
    Template(
        "alert-filter",
        ROUTINE,
        {
            "name": "Alert filter",
            "description": "Reads each monitoring alert, and notifies you of those that matter.",
            "instructions": "Read the alert in the input. If it affects users now, or soon will, "
            "call `notify` with what is broken and what to check first. Otherwise notify nobody. "
            "Answer with your decision and its reason.",
            "tool_groups": [Group.NOTIFICATIONS],
        },
        triggers=_WEBHOOK,
    ),
    Template(
        "meeting-actions",
        ROUTINE,
        {
            "name": "Meeting actions",
            "description": "Turns meeting notes that are posted to it into decisions and tasks.",
            "instructions": "List the decisions and the tasks in the notes in the input. Give "
            "each task's owner as the notes name them, or null if they name nobody.",
            "tool_groups": [],
            "output_schema": _record(
                decisions={"type": "array", "items": _TEXT},
                tasks={
                    "type": "array",
                    "items": _record(task=_TEXT, owner={"type": ["string", "null"]}),
                },
            ),
        },
        triggers=_WEBHOOK,
    ),
    Template(
        "release-notes",
        ROUTINE,
        {
            "name": "Release notes",
            "description": "Writes reviewed release notes from a list of changes.",
            "instructions": "Write release notes in Markdown from the changes in the input. Put "
            "breaking changes first, then features, then fixes. Leave out what no user notices.",
            "tool_groups": [],
            "critic": {
                "criteria": "Every statement follows from the input, and no breaking change in "
                "the input is missing."
            },
        },
        triggers=_WEBHOOK,
    ),
    Template(
        "morning-briefing",
        ROUTINE,
        {
            "name": "Morning briefing",
            "description": "Each weekday, tells you what needs attention in your application.",
            "instructions": "Use the application's tools to find what is new or overdue, and "
            "change nothing. Call `notify`, at normal priority, with the three things that most "
            "need attention. Then answer with the whole briefing.",
            "tool_groups": [Group.HOST, Group.NOTIFICATIONS],
        },
        cron="0 8 * * 1-5",
    ),
    Template(
        "editor",
        AGENT,
        {
            "name": "Editor",
            "description": "Makes a text clearer and shorter, in its writer's own voice.",
            "instructions": "Edit the user's text for clarity, and keep its meaning and voice. "
            "Publish the result as an artifact, and say briefly what you changed.",
            "tool_groups": [],
            "starters": ["Tighten this paragraph", "Make this email friendlier"],
        },
    ),
    Template(
        "planner",
        AGENT,
        {
            "name": "Planner",
            "description": "Breaks a goal into steps, and keeps track of them.",
            "instructions": "Ask what you need to know about the goal, its deadline and its "
            "limits. Then keep a plan of small steps with `update_plan`, and name the main risk.",
            "tool_groups": [],
            "starters": ["Help me plan a launch", "What should I do first this week?"],
        },
    ),
    Template(
        "brief-writer",
        AGENT,
        {
            "name": "Brief writer",
            "description": "Interviews you about an idea, and writes it up on one page.",
            "instructions": "Use `ask_questions` to learn the problem, who has it, and what "
            "success looks like. Then publish a one-page brief, and list what is still unknown.",
            "tool_groups": [],
            "starters": ["I have an idea for a feature"],
        },
    ),
    Template(
        "app-assistant",
        AGENT,
        {
            "name": "App assistant",
            "description": "Looks things up and makes changes in your application.",
            "instructions": "Help the user in the application. Read where they are with "
            "`read_context`, and look facts up with your tools rather than guessing. Change only "
            "what they ask you to.",
            "tool_groups": [Group.HOST],
            "starters": ["What am I looking at?", "What can you do for me here?"],
        },
    ),
)


async def offered_templates(
    ctx: Context, caller: Caller, kind: DefinitionKind | None
) -> list[Template]:
    caller.require(Permission.READ_DEFINITIONS)
    lacking = set() if await workspace_host_tools(ctx.db, caller.workspace_id) else {Group.HOST}
    return [
        template
        for template in TEMPLATES
        if kind in (None, template.kind) and lacking.isdisjoint(template.content["tool_groups"])
    ]
