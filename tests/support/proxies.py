"""A real nginx with the example's configuration, and a real PgBouncer."""

import asyncio
import os
import shutil
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest
from yarl import URL

from infra.embedded_postgres.home import SOCKET_NAME
from tests.support.client import eventually
from tests.support.commands import Relay, running
from tests.support.stores import free_port

EXAMPLE = Path(__file__).parents[2] / "examples/deploy/nginx.conf"
_TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def installed(name):
    if found := shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin"):
        return found
    return (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {name}")


@asynccontextmanager
async def listening(port, *command):
    async with running(*command, env={}) as process:

        async def accepts():
            assert process.returncode is None, await process.stderr.read()
            with suppress(ConnectionError):
                (await asyncio.open_connection("127.0.0.1", port))[1].close()
                return True

        await eventually(accepts)
        yield


@asynccontextmanager
async def nginx(folder, certificate, port, servers):
    """Only the example's ports and paths are changed. Yields the port that is without TLS."""
    text, plain = EXAMPLE.read_text(), free_port()
    for given, ours in {
        "127.0.0.1:8000 ": f"127.0.0.1:{servers[0]} ",
        "127.0.0.1:8001 ": f"127.0.0.1:{servers[1]} ",
        "listen 443 ": f"listen 127.0.0.1:{port} ",
        "listen 80;": f"listen 127.0.0.1:{plain};",
        "/etc/ssl/antiphon/fullchain.pem": certificate,
        "/etc/ssl/antiphon/privkey.pem": certificate,
        "/var/log/nginx": folder,
    }.items():
        assert given in text
        text = text.replace(given, str(ours))
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in _TEMPORARY)
    (whole := folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}\n"
        f"http {{ access_log {folder}/others.log; {temporary}\n{text}}}"
    )
    async with listening(port, installed("nginx"), "-e", folder / "error.log", "-c", whole):
        yield plain


@asynccontextmanager
async def pgbouncer(folder, database_url, **settings):
    """Yields the URL of the same database, through it."""
    direct, port = URL(database_url.replace("@/", "@localhost/")), free_port()
    path = f"{direct.query['host']}/{SOCKET_NAME}"  # which only root and Postgres can reach
    async with Relay(lambda: asyncio.open_unix_connection(path)) as relay:
        settings |= {"listen_addr": "127.0.0.1", "listen_port": port, "auth_type": "any"}
        settings |= {"unix_socket_dir": "", "log_connections": 0, "log_disconnections": 0}
        (file := folder / f"{port}.ini").write_text(
            f"[databases]\n{direct.name} = host=127.0.0.1 port={relay.port} user={direct.user}\n"
            "[pgbouncer]\n" + "".join(f"{name} = {value}\n" for name, value in settings.items())
        )
        account = ["-u", "nobody"] if os.geteuid() == 0 else []
        async with listening(port, installed("pgbouncer"), *account, file):
            yield f"postgresql://{direct.user}@127.0.0.1:{port}/{direct.name}"
