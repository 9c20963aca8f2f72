"""Reads an operator's TOML file, and names the place of any fault."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from infra.errors import StartupError

M = TypeVar("M", bound=BaseModel)


def read_toml(path: Path, shape: type[M]) -> M:
    try:
        return shape.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise StartupError(f"Cannot read {path} ({error.strerror}).") from None
    except UnicodeError:
        raise StartupError(f"{path} is not valid: save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise StartupError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(
            str(each + 1 if isinstance(each, int) else each) for each in problem["loc"]
        )
        raise fault_in(path, place, problem["msg"].removeprefix("Value error, ")) from None


def fault_in(path: Path, place: str, cause: str) -> StartupError:
    return StartupError(f"{path} is not valid at `{place}`: {cause.rstrip('.')}.")
