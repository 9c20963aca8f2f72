"""Which browser origins may call the API."""

import re
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from infra.settings import Settings

_LOCALHOST = r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?"


class Origins:
    def __init__(self, settings: Settings, *, on_loopback: bool) -> None:
        listed = [*(settings.allowed_origins or ()), *filter(None, [settings.public_url])]
        patterns = [".*" if each == "*" else re.escape(_origin_of(each)) for each in listed]
        if settings.allowed_origins is None and on_loopback:
            patterns.append(_LOCALHOST)
        self._pattern = "|".join(f"(?:{pattern})" for pattern in patterns) or "(?!)"

    def around(self, app: ASGIApp) -> ASGIApp:
        return CORSMiddleware(
            app,
            allow_origin_regex=self._pattern,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["retry-after", "content-disposition", "content-range", "x-request-id"],
            max_age=7200,
        )

    def allow_socket(self, headers: Headers) -> bool:
        """CORS does not cover WebSockets. Only browsers send an origin."""
        origin = headers.get("origin")
        if origin is None or origin.partition("://")[2] == headers.get("host"):
            return True
        return re.fullmatch(self._pattern, origin) is not None


def _origin_of(url: str) -> str:
    """As a browser writes it: lower case, with no path and no default port."""
    parts = urlsplit(url.lower())
    default_port = {"http": ":80", "https": ":443"}.get(parts.scheme, "")
    return f"{parts.scheme}://{parts.netloc.removesuffix(default_port)}"
