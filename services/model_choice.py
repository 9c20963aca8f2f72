"""Which models a caller may name."""

from services.access import Caller
from services.context import Context
from services.errors import check_length, invalid
from services.permissions import Permission


def check_model(ctx: Context, caller: Caller, field: str, name: str | None) -> None:
    """Those who cannot define agents keep to the models on offer, since the operator pays."""
    if name is None:
        return
    check_length(field, name, 200)
    name = ctx.catalog.current(name)
    if name not in ctx.catalog.offered and not caller.may(Permission.CREATE_DEFINITIONS):
        raise invalid(field, "must be one of those that the `models` query lists")
    if problem := ctx.catalog.problem(name):
        raise invalid(field, f"cannot be used: {problem.rstrip('.')}")
