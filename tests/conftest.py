"""Each test gets a database of its own, a scripted model, and servers on demand."""

import gc
import os
from contextlib import AsyncExitStack
from datetime import timedelta
from ipaddress import ip_address

import aiohttp
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from models.base import now
from tests.support.databases import databases_of
from tests.support.forking import ForkedProcess
from tests.support.host import Host
from tests.support.model_server import ModelServer
from tests.support.receiver import Receiver
from tests.support.remembering import share_between_servers
from tests.support.servers import process_environment, serving
from tests.support.stores import RedisServer, postgres_server


def pytest_configure():
    """Settings are read from the environment, and a developer's own must not reach the tests."""
    providers = ("OPENAI_", "ANTHROPIC_", "GEMINI_", "OPENROUTER_", "OLLAMA_")
    for name in list(os.environ):
        if name.startswith(("ANTIPHON_", "OTEL_", *providers)) and not name.startswith(
            "ANTIPHON_TEST_"
        ):
            del os.environ[name]
    share_between_servers()


def pytest_collection_finish():
    """As `serve` does, or each full collection would walk all that has been imported."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def cluster():
    with postgres_server() as url:
        yield url


@pytest.fixture(scope="session")
def databases(cluster):
    with databases_of(cluster) as maker:
        yield maker


@pytest.fixture
def database_url(databases):
    with databases.copy_of("migrated") as url:
        yield url


@pytest.fixture
def empty_database_url(databases):
    with databases.copy_of("template0") as url:
        yield url


@pytest.fixture
def certificate(tmp_path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    day, pem = timedelta(days=1), serialization.Encoding.PEM
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now() - day, now() + day)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (path := tmp_path / "server.pem").write_bytes(signed.public_bytes(pem) + private)
    return path


@pytest.fixture
def redis():
    with RedisServer() as server:
        yield server


@pytest.fixture
async def model():
    async with ModelServer() as server:
        yield server
        assert server.refusals == [], "a real provider would have refused a request"


@pytest.fixture
async def host():
    async with Host() as application:
        yield application


@pytest.fixture
async def receiver():
    async with Receiver() as listening:
        yield listening


@pytest.fixture
def quick_deliveries(monkeypatch):
    monkeypatch.setattr("services.deliveries.jobs.LOOK_SECONDS", 0.02)


@pytest.fixture
async def http():
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), read_bufsize=2**22
    ) as session:
        yield session


@pytest.fixture
async def start(http, database_url, model):
    """Starts a server in this process. `models` overrides model settings."""
    async with AsyncExitStack() as stack:

        async def start_server(models=None, **settings):
            model_settings = model.settings(**{"model_retry_seconds": 0.01} | (models or {}))
            server = serving(http, database_url, model_settings, **settings)
            return await stack.enter_async_context(server)

        yield start_server


@pytest.fixture
async def spawn(http, database_url, model, tmp_path):
    """Starts a server as a process of its own. Keywords are environment variables."""
    processes = []

    async def spawn_server(*arguments, **environment):
        environment = process_environment(database_url, model) | environment
        processes.append(ForkedProcess(http, tmp_path, environment, arguments))
        return await processes[-1].start()

    yield spawn_server
    for process in processes:
        await process.end()


@pytest.fixture
async def server(start):
    return await start()


@pytest.fixture
def owner(server):
    return server.owner


@pytest.fixture(params=["sse", "ws"])
def subscriber(owner, request):
    """The owner, once on each transport."""
    return owner.using(transport=request.param)
