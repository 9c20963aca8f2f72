"""A case for the console's main queries, from its own documents, as Apollo would send them."""

from pathlib import Path

from graphql import parse, print_ast, separate_operations

from benchmarks.everything.operations import case, posting

WEB = Path(__file__).parents[2] / "web"
# Their variables. `$name` is an id or a literal of the world.
QUERIES = [
    ("ConsoleViewer", {}),
    ("ConversationDefaults", {}),
    ("ConversationAgents", {}),
    ("RailSessions", {"filter": {"scope": "DIRECT"}}),
    ("RailSessions", {"filter": {"scope": "SPACES"}}),
    ("RailRuns", {}),
    ("RailTitles", {"text": "topic 99"}),
    ("RailHits", {"text": "w110x"}),
    ("InboxNotifications", {}),
    *(
        (name, {"id": "$long_session"})
        for name in (
            "ChatDetails",
            "ConversationDetails",
            "InspectorFacts",
            "InspectorFiles",
            "InspectorRecords",
            "InspectorDocuments",
            "InspectorSubAgents",
            "InspectorSteps",
        )
    ),
    ("AgentCards", {}),
    ("RoutineCards", {}),
    ("EditedDefinition", {"id": "$agent"}),
    ("DefinitionShares", {"id": "$agent"}),
    ("ActivitySummaries", {}),
    ("MonitoredRuns", {"filter": {"definitionKind": "ROUTINE"}}),
    ("MonitoredSeries", {"filter": {"since": "$month_ago"}, "interval": "DAY"}),
    ("MonitoredFailures", {"filter": {"since": "$month_ago"}}),
    ("RecordRows", {"type": "deal"}),
    ("RecordComments", {"id": "$record"}),
    ("RecordChats", {"id": "$record"}),
    ("RecordsDocuments", {}),
    ("PickableMembers", {"search": "Person 7"}),
    ("SettingsSessions", {}),
    ("SettingsBudgets", {}),
    ("SettingsUsage", {"since": "$month_ago_day", "until": "$last_day", "interval": "DAY"}),
]


def _documents():
    sources = "\n".join(path.read_text() for path in sorted(WEB.glob("*/src/**/*.graphql")))
    return separate_operations(parse(sources, no_location=True))


def _with_type_names(document):
    """Printed, a selection opens at the end of a line. An operation's own gets no `__typename`."""
    return "\n".join(
        f"{line} __typename" if line.endswith("{") and not line.startswith("query") else line
        for line in print_ast(document).splitlines()
    )


def _filled(value, known):
    if isinstance(value, dict):
        return {name: _filled(each, known) for name, each in value.items()}
    return known[value[1:]] if value.startswith("$") else value


def _of_query(name, variables, document):
    query = _with_type_names(document)

    async def set_up(bench):
        return posting(bench.owner, query, _filled(variables, bench.ids | bench.world.literals))

    return case(f"console {name} {variables or ''}".replace("'", "").strip(), set_up)


_DOCUMENTS = _documents()
CASES = [_of_query(name, variables, _DOCUMENTS[name]) for name, variables in QUERIES]
