"""Files that ship with the server, so that no page needs the internet."""

from pathlib import Path

from starlette.responses import FileResponse
from starlette.staticfiles import StaticFiles

_STATIC = Path(__file__).parent / "static"
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "font-src 'self' data:; frame-ancestors 'none'"
)


def static_files() -> StaticFiles:
    return StaticFiles(directory=_STATIC)


def graphiql_page() -> FileResponse:
    headers = {"content-security-policy": _POLICY, "vary": "accept"}
    return FileResponse(_STATIC / "graphiql" / "index.html", headers=headers)
