"""The arguments of `upsert_agent`, which are named as those of `applySetup` are."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from pydantic.alias_generators import to_camel, to_snake

from models.agents import Config, DefinitionKind, RunFor, Visibility
from models.triggers import Filter, FilterMatch, FilterOperator, Rule, Schedule, TriggerType
from services.setups import WantedSetup, WantedTrigger
from services.tools.descriptors import closed_schema, list_schema, text_schema
from services.triggers import MAX_TRIGGERS

TEXT = {"type": "string"}
FLAG = {"type": "boolean"}
ANY_OBJECT = {"type": "object", "additionalProperties": True}
_MOST_INT = 2**31 - 1  # what GraphQL can show


def one_of(names: Iterable[str]) -> dict[str, Any]:
    return {"type": "string", "enum": [*map(str, names)]}


def _nullable(schema: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [schema, {"type": "null"}]}


def _for_models(schema: dict[str, Any], parts: Mapping[str, Any]) -> dict[str, Any]:
    """Part of pydantic's schema, in camel case and without references."""
    if "$ref" in schema:
        return _for_models(parts[schema["$ref"].rpartition("/")[2]], parts)
    plain = {k: v for k, v in schema.items() if k not in ("title", "default", "description")}
    if "properties" in plain:
        fields = {
            to_camel(name): _for_models(field, parts)
            for name, field in plain["properties"].items()
            if name != "run_version"
        }
        return closed_schema([*map(to_camel, plain.get("required", ()))], **fields)
    if "anyOf" in plain:
        plain["anyOf"] = [_for_models(each, parts) for each in plain["anyOf"]]
    if "items" in plain:
        plain["items"] = _for_models(plain["items"], parts)
    if plain.get("type") == "integer":
        plain.setdefault("maximum", _MOST_INT)
    return plain


@cache
def setup_schema() -> dict[str, Any]:
    config = Config.model_json_schema()
    content = _for_models(config, config["$defs"])["properties"]
    rule = closed_schema(
        ["attribute", "operator"],
        attribute=TEXT,
        operator=one_of(FilterOperator),
        value={"description": "A list for IN."},
    )
    trigger = closed_schema(
        [],
        triggerId=TEXT | {"description": "Of one to keep or change."},
        type=one_of(TriggerType),
        settings=_nullable(ANY_OBJECT),
        filter=_nullable(
            closed_schema(["rules"], match=one_of(FilterMatch), rules=list_schema(rule, 50))
        ),
        continuationKey=_nullable(TEXT),
    )
    schedule = closed_schema(
        ["cron"],
        cron=TEXT,
        timezone=TEXT | {"description": "An IANA name. The default is UTC."},
        continueConversation=FLAG,
        allowOverlap=FLAG,
        runFor=one_of(RunFor),
    )
    return closed_schema(
        [],
        definitionId=text_schema(64) | {"description": "The one to change. Omit it to create."},
        revision=text_schema(64) | {"description": "Needed with `definitionId`."},
        kind=one_of(DefinitionKind),
        templateId=text_schema(64),
        visibility=one_of(Visibility),
        **content | {"outputSchema": _nullable(ANY_OBJECT)},
        schedule=_nullable(schedule),
        triggers=list_schema(trigger, MAX_TRIGGERS)
        | {"description": "All that it is to have. Those not listed are deleted."},
    )


def wanted_setup(given: Mapping[str, Any]) -> WantedSetup:
    """`given` fits the schema."""
    content = {name: value for name, value in _snake(given).items() if name in Config.model_fields}
    if "skills" in content:
        content["skills"] = [*map(_snake, content["skills"])]
    schedule = None
    if given.get("schedule"):
        fields = _snake({"timezone": "UTC", **given["schedule"]})
        run_for = fields.pop("run_for", None)
        schedule = Schedule(**fields, run_for=run_for and RunFor(run_for))
    return WantedSetup(
        definition_id=given.get("definitionId"),
        template_id=given.get("templateId"),
        kind=DefinitionKind(given["kind"]) if "kind" in given else None,
        expected_version=None,
        content=content,
        sets_schedule="schedule" in given,
        schedule=schedule,
        triggers=[*map(_trigger, given["triggers"])] if "triggers" in given else None,
        visibility=Visibility(given["visibility"]) if "visibility" in given else None,
    )


def _snake(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {to_snake(name): value for name, value in fields.items()}


def _trigger(given: Mapping[str, Any]) -> WantedTrigger:
    fields = _snake(given)
    trigger_id, kind = fields.pop("trigger_id", None), fields.pop("type", None)
    if filter := fields.get("filter"):
        rules = [
            Rule(each["attribute"], FilterOperator(each["operator"]), each.get("value"))
            for each in filter["rules"]
        ]
        fields["filter"] = Filter(FilterMatch(filter.get("match", FilterMatch.AND)), rules)
    return WantedTrigger(trigger_id, kind and TriggerType(kind), fields)
