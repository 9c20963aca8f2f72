"""Makes a trial of a field's limit: sends a value of some size there, and reads it back."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from inspect import isawaitable

from graphql import get_named_type, is_leaf_type

from benchmarks.limits.cases import FAR, INVALID, OVER, Limit, text
from tests.access.documents import SCHEMA


@dataclass(frozen=True)
class FieldLimit(Limit):
    path: tuple[str, ...] = ()  # from the mutation to the field
    stated: str = ""  # as the description writes it

    @property
    def sides(self):
        """Far past, another of the field's checks may come first."""
        return super().sides | {"far": (self.most * FAR, {INVALID, OVER})}


@dataclass
class Row:
    path: str
    most: int
    value: Callable = text  # of a size; `needing` gives one that takes the rig too
    past: str = INVALID
    back: bool | tuple = True  # from the same path, or not at all, or a selection and its answer
    stated: str | None = None
    quick: bool = True


def needing(make):
    make.needs_rig = True
    return make


async def given(base, *arguments):
    made = base(*arguments) if callable(base) else copy.deepcopy(base)
    return await made if isawaitable(made) else made


def _at(value, steps):
    for step in steps:
        value = value[int(step) if step.isdigit() else step]
    return value


def _selection(kind, steps, value):
    """Down the path, and then the fields that `value` has."""
    if is_leaf_type(kind):
        return ""
    if isinstance(value, list):
        value = value[0]
    wanted = {steps[0]: value} if steps else value
    inner = (
        f"{name} {_selection(get_named_type(kind.fields[name].type), steps[1:], item)}"
        for name, item in wanted.items()
    )
    return f"{{ {' '.join(inner)} }}"


def of_mutation(mutation, thing, base, row):
    declared, steps = SCHEMA.mutation_type.fields[mutation], row.path.split(".")
    fields = [step for step in steps if not step.isdigit()]

    async def trial(rig, size):
        input = await given(base, rig)
        value = await given(row.value, *[rig] * hasattr(row.value, "needs_rig"), size)
        _at(input, steps[:-1])[int(steps[-1]) if steps[-1].isdigit() else steps[-1]] = value
        if row.back is True:
            path = [thing] * bool(thing) + fields
            selection = _selection(get_named_type(declared.type), path, value)[1:-1]
        else:
            selection = row.back[0] if row.back else "__typename"
            selection = f"{thing} {{ {selection} }}" if thing else selection
        kind = get_named_type(declared.args["input"].type).name
        async with rig.trying():
            got = await rig.owner.mutate(mutation, kind, selection, **input)
        got = got[thing] if thing else got
        if row.back:
            assert _at(got, steps) == value if row.back is True else row.back[1](got, value)

    return FieldLimit(
        f"{mutation} {row.path}",
        row.most,
        "",
        trial,
        row.past,
        quick=row.quick,
        path=(mutation, "input", *fields),
        stated=row.stated or f"{row.most:,}",
    )


def of_query(query, path, most, value=text, past=INVALID, before=None):
    """`query` has one variable, `$v`."""

    async def trial(rig, size):
        await given(before, rig)
        async with rig.trying():
            await rig.owner.query(query, v=value(size))

    steps = tuple(path.split("."))
    what = " ".join([steps[0], ".".join(steps[1:])])
    return FieldLimit(what, most, "", trial, past, quick=True, path=steps, stated=f"{most:,}")


def of_search(path, most):
    root, *steps = path.split(".")
    given = f"filter: {{{steps[1]}: $v}}" if steps[1:] else f"{steps[0]}: $v"
    return of_query(f"query($v: String!) {{ {root}({given}) {{ __typename }} }}", path, most)
