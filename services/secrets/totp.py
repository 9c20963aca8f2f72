"""One-time codes by RFC 6238, from a key as people paste it."""

import base64
import hashlib
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from services.errors import invalid

MIN_KEY_BYTES = 10
_ALGORITHMS = ("sha1", "sha256", "sha512")


@dataclass(frozen=True, slots=True)
class Totp:
    key: str = field(repr=False)  # base32, in upper case and without padding
    algorithm: str
    digits: int
    period: int

    def code_at(self, seconds: float) -> str:
        """By HOTP, since pyotp's TOTP refuses long periods."""
        import pyotp

        # pyotp warns of the 80-bit keys that many sites issue. HMAC pads with zeros anyway.
        key = base64.b32encode(_decoded(self.key).ljust(20, b"\0")).decode()
        codes = pyotp.HOTP(key, digits=self.digits, digest=getattr(hashlib, self.algorithm))
        return codes.at(max(0, int(seconds // self.period)))


def parse_totp(text: str) -> Totp:
    """No refusal quotes the text."""
    given = _parameters(text.strip()) if ":" in text else {"secret": text}
    key = re.sub(r"[\s-]", "", given.get("secret", "")).rstrip("=").upper()
    try:
        size = len(_decoded(key))
    except ValueError:
        size = 0
    if size < MIN_KEY_BYTES:
        raise invalid("totp", "must hold a base32 key (A to Z, 2 to 7) of 16 or more characters")
    algorithm = given.get("algorithm", "sha1").lower().replace("-", "")
    digits, period = given.get("digits", "6"), given.get("period", "30")
    if algorithm not in _ALGORITHMS:
        raise invalid("totp", "must have the algorithm SHA1, SHA256 or SHA512")
    if digits not in ("6", "8"):
        raise invalid("totp", "must have 6 or 8 digits")
    if not re.fullmatch("[1-9][0-9]{0,8}", period):
        raise invalid("totp", "must have a period of 1 or more whole seconds")
    return Totp(key, algorithm, int(digits), int(period))


def _parameters(address: str) -> dict[str, str]:
    if not re.match(r"otpauth://totp[/?]", address, re.IGNORECASE):
        raise invalid("totp", "must be a base32 key, or begin with `otpauth://totp/`")
    return {name.lower(): value for name, value in parse_qsl(urlsplit(address).query)}


def _decoded(key: str) -> bytes:
    return base64.b32decode(key + "=" * (-len(key) % 8))
