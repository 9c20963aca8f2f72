"""Runs an operation, for every transport."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from functools import partial
from inspect import isawaitable
from operator import attrgetter
from typing import Any, cast

import msgspec
from graphql import (
    ExecutionResult,
    GraphQLEnumType,
    GraphQLSchema,
    OperationType,
    assert_valid_schema,
)
from graphql.execution import create_source_event_stream, execute_subscription_event
from graphql.execution.collect_fields import collect_fields

from infra.text import storable_json
from models.events import LiveEvent
from schema.context import RequestContext
from schema.events import SessionEvent, StoredEvent, present
from schema.fields import NotPlain
from server.documents import Document, Documents
from server.errors import RequestError, code_of, format_error
from server.limits import check_size, check_uses
from server.requests import GraphQLRequest, nested_too_deeply
from server.selections import Reader, SelectingExecutor, Selections, Table
from server.watching import Watch
from services.errors import Code
from services.monitoring.monitor import Monitor
from services.paging import MAX_ANSWER_CHARACTERS, MAX_PAGE_SIZE, answer_too_large

LARGE_REQUEST_BYTES = 100_000
WRITE_BYTES = 2**20  # a backlog is rendered and written in pieces of about this
MAX_ANSWER_VALUES = 1_000_000
MAX_VARIANTS = 128  # remembered for one document

encode = msgspec.json.Encoder(enc_hook=attrgetter("rows")).encode  # of a `Table`
Frame = tuple[bytes, int | None]
"""One result as JSON, and its seq if it is a stored event."""
WriteNow = Callable[[list[Frame]], bool]
"""False, and nothing is written, if the client is behind or gone."""


class Operation:
    def __init__(self, executor: SelectingExecutor, has_aliases: bool, monitor: Monitor) -> None:
        self._watch = Watch(monitor, executor.operation)
        self._executor = executor
        self._has_aliases = has_aliases
        self.type = executor.operation.operation

    async def result(self) -> bytes:
        with self._watch:
            return await self._encoded(self._executor, self._executor.execute_operation())

    async def frames(self, write_now: WriteNow) -> AsyncGenerator[list[Frame], None]:
        """Raises what ends the stream, if it does not complete."""
        if self.type != OperationType.SUBSCRIPTION:
            yield [(await self.result(), None)]
            return
        with self._watch:
            source: Any = create_source_event_stream(self._executor)
            if isawaitable(source):
                source = await source
            if isinstance(source, ExecutionResult):
                assert source.errors
                raise source.errors[0]
            selections, read = self._executor.selections, self._event_reader()
            shortcut = partial(_write_deltas, selections, read, write_now)
            self._executor.context_value.shortcut = shortcut  # before the resolver has begun
            batch: list[SessionEvent]
            async with aclosing(source):
                async for batch in source:
                    frames, size = list[Frame](), 0
                    for event in batch:
                        body = _rendered(event, selections, read)
                        body = body or await self._render_for_caller(event)
                        frames.append((body, event.seq if isinstance(event, StoredEvent) else None))
                        size += len(body)
                        if size > WRITE_BYTES:
                            yield frames
                            frames, size = [], 0
                            await asyncio.sleep(0)
                    if frames:
                        yield frames

    async def _render_for_caller(self, event: SessionEvent) -> bytes:
        executor = cast(SelectingExecutor, self._executor.build_per_event_executor(event))
        return await self._encoded(executor, execute_subscription_event(executor))

    async def _encoded(self, executor: SelectingExecutor, outcome: Any) -> bytes:
        result: ExecutionResult = await outcome if isawaitable(outcome) else outcome
        too_large = _characters(result.data) > MAX_ANSWER_CHARACTERS
        if refusal := answer_too_large() if too_large else executor.refusal():
            data, errors = None, [format_error(refusal)]
        elif result.errors:
            data, errors = result.data, [format_error(e) for e in result.errors]
        else:
            return encode({"data": result.data})
        self._watch.code = errors[0]["extensions"]["code"]
        return encode({"data": data, "errors": errors})

    def _event_reader(self) -> Reader:
        executor, has_aliases = self._executor, self._has_aliases
        if known := executor.selections.readers.get("event"):
            return known
        root = executor.schema.subscription_type
        assert root is not None
        ((name, details),) = collect_fields(
            executor.schema, executor.fragments, executor.variable_values, root, executor.operation
        ).grouped_field_set.items()
        complete = executor.reader(root.fields[details[0].node.name.value].type, details)

        def read(event: SessionEvent) -> Any:
            if complete is None:
                raise NotPlain
            data = {name: complete(event)}
            if has_aliases and _characters(data) > MAX_ANSWER_CHARACTERS:
                raise NotPlain  # and is then refused like any answer
            return {"data": data}

        executor.selections.readers["event"] = read
        return read


def _rendered(event: SessionEvent, selections: Selections, read: Reader) -> bytes | None:
    """Once for all who select the same. None if it depends on the caller, or has an error."""
    if (body := event.rendered.get(selections)) is None:
        try:
            body = event.rendered[selections] = encode(read(event))
        except Exception:
            return None
    return body


def _write_deltas(
    selections: Selections, read: Reader, write_now: WriteNow, deltas: list[LiveEvent]
) -> bool:
    frames = list[Frame]()
    for event in present(deltas):
        if not (body := _rendered(event, selections, read)):
            return False
        frames.append((body, None))
    try:
        return write_now(frames)
    except Exception:  # its own task then meets the error, and the other subscribers do not
        return False


def _characters(data: Any) -> int:
    """Aliases repeat a text for free until it is encoded."""
    total, cells, values = 0, 0, [data]
    for value in values:
        if (kind := type(value)) is str:
            total += len(value)
        elif kind is dict:
            total += sum(map(len, value))
            values += value.values()
        elif kind is list:
            values += value
        elif kind is int:  # in a JSON value, it can have thousands of digits
            total += value.bit_length() // 3
        elif kind is Table:
            total += value.characters
            cells += value.cells
            values += value.unmeasured
        if cells + len(values) > MAX_ANSWER_VALUES:
            return MAX_ANSWER_CHARACTERS + 1
    return total


def _enum_value(kind: GraphQLEnumType, name: Any, *options: Any) -> Any:
    """graphql-core looks for a similar name even when it is told to hide its suggestions."""
    return type(kind).coerce_input_value(kind, name[:200] if type(name) is str else name, *options)


class Operations:
    def __init__(self, schema: GraphQLSchema, monitor: Monitor) -> None:
        assert_valid_schema(schema)
        for kind in schema.type_map.values():
            if isinstance(kind, GraphQLEnumType):
                kind.coerce_input_value = partial(_enum_value, kind)  # type: ignore[method-assign]
        self._schema = schema
        self._monitor = monitor
        self._documents = Documents(schema)

    async def prepare(self, request: GraphQLRequest, context: RequestContext) -> Operation:
        """Raises a RequestError or a Refusal if the operation cannot begin."""
        try:
            document = await self._documents.get(request)
            if request.size > LARGE_REQUEST_BYTES:
                return await asyncio.to_thread(self._prepare, document, request, context)
            return self._prepare(document, request, context)
        except Exception as error:
            refusal = nested_too_deeply() if isinstance(error, RecursionError) else None
            self._monitor.operation_ended("unknown", code_of(refusal or error))
            if refusal:
                raise refusal from None
            raise

    def _prepare(
        self, document: Document, request: GraphQLRequest, context: RequestContext
    ) -> Operation:
        given = storable_json(request.variables)
        built = SelectingExecutor.build(
            self._schema,
            document.tree,
            context_value=context,
            raw_variable_values=given,
            operation_name=request.operation_name,
            max_coercion_errors=20,
            # Finding one takes 30 times the memory of the name that is wrong.
            hide_suggestions=request.size > LARGE_REQUEST_BYTES,
        )
        if isinstance(built, list):
            raise RequestError(built, Code.VALIDATION_FAILED)
        executor = cast(SelectingExecutor, built)
        variables = executor.variable_values.coerced
        numbers = [item for item in variables.items() if isinstance(item[1], int)]
        switches = (request.operation_name, *(item for item in numbers if type(item[1]) is bool))
        sizes = (
            request.operation_name,
            *((name, min(n, MAX_PAGE_SIZE + 1)) for name, n in numbers),
        )
        if (size := document.within_limits.get(sizes)) is None:
            size = check_size(self._schema, document.tree, executor.operation, variables)
        check_uses(size, given)
        if len(document.within_limits) + len(document.selections) > MAX_VARIANTS:
            document.within_limits.clear()
            document.selections.clear()
        document.within_limits[sizes] = size
        executor.selections = document.selections.setdefault(switches, Selections())
        return Operation(executor, size.aliases > 0, self._monitor)
