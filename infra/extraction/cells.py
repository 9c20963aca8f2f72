"""A spreadsheet cell's value as text."""

import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache

# A quoted or escaped literal, a currency, what only colours or aligns, or any one character.
_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|(.)', re.DOTALL)
_DIGITS = "\0"
# Shown beyond a format's own, so that its rounding hides no value but float noise goes.
_SPARE_DECIMALS = 4


def shown(value: object, number_format: str = "") -> str:
    if isinstance(value, str):
        return value.replace("\r\n", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, number_format)
    if isinstance(value, datetime):
        return f"{value.date()} {shown(value.time())}"
    if isinstance(value, time):
        return _clock(
            value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6
        )
    if isinstance(value, timedelta):
        return "-" * (value.days < 0) + _clock(abs(value.total_seconds()))
    assert isinstance(value, date)
    return value.isoformat()


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    rest = f":{milliseconds / 1000:06.3f}".rstrip("0").rstrip(".") if milliseconds else ""
    return f"{minutes // 60:02}:{minutes % 60:02}{rest}"


def _number(value: float, number_format: str) -> str:
    layout = _layout(number_format)
    if layout is None:
        if value == int(value) and abs(value) <= 2**53:
            return str(int(value))
        # The last of a float's 15 digits are noise, unless a large amount needs them for its cents.
        return f"{value:.{15 if abs(value) >= 1e8 else 12}g}"
    before, width, decimals, scale, after = layout
    exact = Decimal(int(value) if value == int(value) else f"{value:.15g}") * scale
    whole, _, fraction = f"{abs(exact):.{decimals + _SPARE_DECIMALS}f}".partition(".")
    fraction = fraction.rstrip("0").ljust(decimals, "0")
    sign = "-" if exact < 0 and (whole + fraction).strip("0") else ""
    return f"{sign}{before}{whole.zfill(width)}{'.' if fraction else ''}{fraction}{after}"


@cache
def _layout(number_format: str) -> tuple[str, int, int, int, str] | None:
    """Of a format that is one number, perhaps with a sign or a unit. Others show the bare value."""
    if re.search(r"\[[<>=]", number_format):
        return None
    text, digits, scale = "", "", 1
    for match in _TOKEN.finditer(number_format):
        symbol = match[4]
        if symbol == ";":
            break
        if symbol is None:
            text += match[1] or match[2] or match[3] or ""
        elif symbol in "0#?,.":
            digits += symbol
            text += "" if text.endswith(_DIGITS) else _DIGITS
        elif symbol in "/@" or (symbol.isascii() and symbol.isalnum()):
            return None
        else:
            scale *= 100 if symbol == "%" else 1
            text += symbol
    # A comma at the end means thousands, and the unit after it would then be wrong.
    if text.count(_DIGITS) != 1 or re.search(r",(\.|$)", digits):
        return None
    before, after = text.split(_DIGITS)
    whole, _, fraction = digits.partition(".")
    return before.lstrip(), whole.count("0"), fraction.count("0"), scale, after.rstrip()
