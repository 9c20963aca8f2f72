"""Files that ship with the server, so that no page needs the internet."""

import asyncio
import gzip
import secrets
from functools import lru_cache
from pathlib import Path

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

_STATIC = Path(__file__).parent / "static"
_GRAPHIQL_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "font-src 'self' data:; frame-ancestors 'none'"
)
# The nonce admits only the style with which a dialog locks scrolling, and never a script.
_CONSOLE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{nonce}'; "
    "img-src 'self' data: blob:; media-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'"
)
# The first segments of the routes in web/console/src/shell/areas.ts.
_CONSOLE_AREAS = ("chat", "agents", "routines", "records", "monitoring", "inbox", "settings")
# The pages have routes of their own, with their policies. As plain files they must not run.
_INERT_PAGE = "default-src 'none'; sandbox; frame-ancestors 'none'"
_UNSNIFFED = {"x-content-type-options": "nosniff"}
_COMPRESSED = (".js", ".css")


def _gzipped(path: str, etag: str) -> bytes:
    """`etag` is there for the cache, since a new build may replace the file."""
    return gzip.compress(Path(path).read_bytes(), 6)


class _Files(StaticFiles):
    """A folder, which need not have been built yet, served with headers of its own."""

    def __init__(self, folder: Path, headers: dict[str, str]) -> None:
        super().__init__()
        self.all_directories = [folder]
        self._headers = _UNSNIFFED | headers
        self._gzipped = lru_cache(256)(_gzipped)

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(self._headers)
        if path.lower().endswith(".html"):
            response.headers["content-security-policy"] = _INERT_PAGE
        if not path.endswith(_COMPRESSED):
            return response
        response.headers.add_vary_header("Accept-Encoding")
        asked = Headers(scope=scope)
        takes_it = "gzip" in asked.get("accept-encoding", "") and "range" not in asked
        if not (takes_it and isinstance(response, FileResponse)):
            return response
        body = await asyncio.to_thread(self._gzipped, str(response.path), response.headers["etag"])
        response.headers.update({"content-encoding": "gzip", "content-length": str(len(body))})
        return Response(body, headers=response.headers)


def routes(web_dir: Path | None) -> list[BaseRoute]:
    built = web_dir or _STATIC
    console = built / "console"
    checked = {"cache-control": "no-cache"}
    hashed = {"cache-control": "public, max-age=31536000, immutable"}

    def console_page(_: Request) -> Response:  # Starlette runs it in a thread
        try:
            page = (console / "index.html").read_text()
        except FileNotFoundError:
            raise HTTPException(404, "The console is not built. See web/README.md.") from None
        nonce = secrets.token_urlsafe(16)
        headers = _UNSNIFFED | {
            "content-security-policy": _CONSOLE_POLICY.format(nonce=nonce),
            "cache-control": "no-store",
            "referrer-policy": "no-referrer",
        }
        return HTMLResponse(page.replace("STYLE_NONCE", nonce), headers=headers)

    def mount(path: str, folder: Path, headers: dict[str, str]) -> Mount:
        return Mount(path, _Files(folder, headers))

    # Other sites load it as a module, which takes CORS. It holds nothing private.
    widget = _Files(built / "widget", checked | {"access-control-allow-origin": "*"})
    pages = ["/", *(f"/{area}{rest}" for area in _CONSOLE_AREAS for rest in ("", "/{rest:path}"))]
    return [
        *(Route(path, console_page) for path in pages),
        Route("/widget.js", widget),
        mount("/static/console/assets", console / "assets", hashed),
        mount("/static/console", console, checked),
        mount("/static/graphiql", _STATIC / "graphiql", checked),
    ]


def graphiql_page() -> FileResponse:
    headers = _UNSNIFFED | {"content-security-policy": _GRAPHIQL_POLICY, "vary": "accept"}
    return FileResponse(_STATIC / "graphiql" / "index.html", headers=headers)
