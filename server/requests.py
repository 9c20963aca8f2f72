"""The parameters of a GraphQL request, from any transport."""

import json
from dataclasses import dataclass
from typing import Any

from infra.json_values import has_more_values
from infra.text import storable
from services.errors import Code, Refusal

MAX_BODY_BYTES = 32 * 2**20
MAX_JSON_VALUES = 250_000


@dataclass(frozen=True, slots=True)
class GraphQLRequest:
    query: str | None
    operation_name: str | None
    variables: dict[str, Any]
    persisted_hash: str | None
    size: int


def bad_request(message: str) -> Refusal:
    return Refusal(Code.BAD_REQUEST, message)


def decode(text: str | bytes) -> Any:
    """By `json`, since quicker parsers refuse the lone surrogates that browsers can send."""
    if len(text) > MAX_JSON_VALUES and _has_too_many_values(text):
        message = f"A request can hold at most {MAX_JSON_VALUES:,} JSON values."
        raise Refusal(Code.LIMIT_EXCEEDED, message)
    try:
        return json.loads(text)
    except ValueError:
        raise bad_request("The request is not valid JSON in UTF-8.") from None
    except RecursionError:
        raise nested_too_deeply() from None


def _has_too_many_values(text: str | bytes) -> bool:
    data = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    return has_more_values(data, MAX_JSON_VALUES)


def nested_too_deeply() -> Refusal:
    return Refusal(Code.LIMIT_EXCEEDED, "The request is nested too deeply.")


def read_request(payload: object, size: int) -> GraphQLRequest:
    if not isinstance(payload, dict):
        raise bad_request("Send one JSON object with a `query`. Batches are not supported.")
    query = _member(payload, "query", str)
    persisted = _member(_member(payload, "extensions", dict) or {}, "persistedQuery", dict)
    persisted_hash = persisted and _member(persisted, "sha256Hash", str)
    if persisted is not None and (persisted.get("version") != 1 or not persisted_hash):
        raise bad_request("`persistedQuery` needs `version: 1` and a `sha256Hash`.")
    if query is None and not persisted_hash:
        raise bad_request("The request has no `query`.")
    return GraphQLRequest(
        query,
        storable(_member(payload, "operationName", str) or "") or None,
        _member(payload, "variables", dict) or {},
        persisted_hash,
        size,
    )


def _member(payload: dict[str, Any], name: str, kind: type) -> Any:
    value = payload.get(name)
    if value is not None and not isinstance(value, kind):
        raise bad_request(f"`{name}` must be {'a string' if kind is str else 'an object'}.")
    return value
