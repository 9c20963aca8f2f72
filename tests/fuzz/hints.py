"""Values that make sense for an input, by its name, beyond those in the access rules."""

from tests.fuzz import values

MODELS = ["openai:test-model", "offline:demo", "anthropic:claude-sonnet-5-6", "openai:", "ollama:a"]
MODELS += ["openai-responses:gpt-6.2-sol"]
ATTRIBUTES = ["name", "amount", "stage", "tags", "due", "seen", "signed", "parent", "agent"]
GROUPS = ["memory", "orchestration", "notifications", "activity", "bulk", "variables", "records"]
GROUPS += ["documents", "host:look", "web", "image"]
TOOLS = ["look", "notify", "ask_questions", "pick"]
VALUES = ["Acme", "Open", "new", ["new", "big"], 19.9, "1,5", "2027-01-31", "31 May 2027", True]
_SKILL = "---\nname: {}\ndescription: {}\n---\nText."
_YAML = ["[", "&a [*a]", "!!python/name:a", "2027-13-45", "0x", "1e999", "{a: 1}", '"\\0"', "? a"]
_YAML += ['"\\ud83c"', "!!binary a", "!!int a", "a\nmetadata: {1: .nan}", "a\n<<: 1", "=", "0b_"]

HINTS = {
    "model": MODELS,
    "fallbackModels": MODELS,
    "toolGroups": GROUPS,
    "group": GROUPS,
    "tools": TOOLS,
    "askTools": TOOLS,
    "automaticTools": TOOLS,
    "tool": ["look0"],
    "timezone": values.ZONES,
    "type": ["deal", "note", "lead", "lead"],
    "target": ["deal", "lead"],
    "key": [*ATTRIBUTES, "OTHER"],
    "attribute": [*ATTRIBUTES, "order.id", "items.0"],
    "titleAttribute": ATTRIBUTES,
    "discardValues": ATTRIBUTES,
    "continuationKey": ["order.id", "record.id"],
    "choices": ["Open", "Won", "open", "a,b"],
    "permissions": ["chat", "audit"],
    "search": ["private", "priv", '"private value"', "-private", "a or b"],
    "address": ["ada@mail.invalid", "é@é.invalid", "a@[", '"a b"@a.invalid'],
    "totp": ["JBSWY3DPEHPK3PXP", "otpauth://totp/a?secret=AA&digits=99&period=0", "otpauth://["],
    "origins": [
        "https://é.invalid",
        "https://[",
        "https://a.invalid:99999",
        "https://xn--.invalid",
    ],
    "action": ["member", "member.added"],
    "catalogId": ["wiki"],
    "clientId": ["tab"],
    "value": VALUES,
    "values": [{name: value} for name in ATTRIBUTES for value in VALUES],
    "answers": [{"why": "So"}, {"why": ["a", "b"]}],
    "metadata": [{"note": "private-metadata"}, {"a": {"b": [1]}}],
    "input": [{"order": {"id": 1}}, "Go"],
    "settings": [{"objectType": "lead"}, {"objectType": "deal", "watchedFields": ["name"]}],
    "skill": [_SKILL.format("new", each) for each in _YAML]
    + [_SKILL.format(a, "A") for a in _YAML],
}
MAKERS = {
    "cron": values.cron,
    "inputSchema": values.json_schema,
    "outputSchema": values.json_schema,
}
