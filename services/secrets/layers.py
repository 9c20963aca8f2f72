"""Secrets in the clear, and how they become a command's environment. Pure."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from services.secrets.masking import spellings
from services.secrets.totp import Totp


def variable_names(login_name: str) -> tuple[str, str, str]:
    """Of the user name, the password and the code. No shell takes a digit as the first letter."""
    letters = unicodedata.normalize("NFKD", login_name)
    plain = "".join(each for each in letters if not unicodedata.combining(each)).upper()
    name = re.sub("^(?=[0-9])", "_", re.sub("[^A-Z0-9]", "_", plain))
    return f"{name}_LOGIN", f"{name}_PASSWORD", f"{name}_OTP"


@dataclass(frozen=True, slots=True, repr=False)
class OpenLogin:
    id: str
    name: str
    origins: Sequence[str]
    username: str
    password: str
    totp: Totp | None
    exposed: bool


@dataclass(frozen=True, repr=False)
class Layer:
    """What one workspace, person or definition holds."""

    variables: Mapping[str, str] = field(default_factory=dict)
    logins: Sequence[OpenLogin] = ()  # the oldest first

    @cached_property
    def spellings(self) -> frozenset[str]:
        """Not of user names, which are often a person's address, and then are all over results."""
        passwords = [login.password for login in self.logins]
        keys = [login.totp.key for login in self.logins if login.totp]
        return spellings([*self.variables.values(), *passwords, *keys, *map(str.lower, keys)])

    def recent_codes(self, seconds: float) -> set[str]:
        """Sites accept a code through the period after its own."""
        totps = [login.totp for login in self.logins if login.totp]
        return {totp.code_at(seconds - ago) for totp in totps for ago in (0, totp.period)}


def sources(layers: Iterable[Layer]) -> dict[str, str | Totp]:
    """A later layer wins, and within one a login wins over a variable and an older login."""
    found: dict[str, str | Totp] = {}
    for layer in layers:
        found |= layer.variables
        for login in (each for each in layer.logins if each.exposed):
            username, password, code = variable_names(login.name)
            found |= {username: login.username, password: login.password}
            if login.totp:
                found[code] = login.totp
            else:
                found.pop(code, None)
    return found


def environment_of(layers: Iterable[Layer], seconds: float) -> dict[str, str]:
    return {
        name: source if isinstance(source, str) else source.code_at(seconds)
        for name, source in sources(layers).items()
    }
