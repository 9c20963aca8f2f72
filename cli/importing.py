"""Spares a server the work that its libraries do at import for features that it never uses."""

import dataclasses
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

Method = Callable[..., Any]


def lighten_imports() -> None:
    if sys.version_info < (3, 13):  # from then on, a class's methods are compiled in one go
        vars(dataclasses)["_create_fn"] = at_first_call(vars(dataclasses)["_create_fn"])
    _import_without("structlog", {"rich", "greenlet"})


def at_first_call(create: Callable[..., Method]) -> Callable[..., Method]:
    """We load a thousand dataclasses, and few are ever compared, hashed or printed."""

    def defer(name: str, *arguments: Any, **options: Any) -> Method:
        if name == "__init__":  # libraries read its signature
            return create(name, *arguments, **options)
        compiled = None

        def method(*given: Any) -> Any:
            nonlocal compiled
            compiled = compiled or create(name, *arguments, **options)
            return compiled(*given)

        method.__name__ = name
        return method

    return defer


def _import_without(name: str, optional: set[str]) -> None:
    """It finds these missing, and whoever needs one later can still import it."""
    hidden: dict[str, Any] = dict.fromkeys(optional - sys.modules.keys())
    sys.modules.update(hidden)
    import_module(name)
    for each in hidden:
        del sys.modules[each]
