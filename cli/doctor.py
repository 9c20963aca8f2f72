"""`antiphon doctor`. A check returns what it found, or raises what `serve` would refuse with."""

import asyncio
import difflib
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from cli.chat.api import Api, ApiError
from cli.chat.screen import one_line
from cli.options import OPTION_VARIABLES
from cli.stores import on_database
from engine.providers.base import Entry, Prompt, ProviderError, Reply
from engine.providers.client import Providers
from infra.database import Database
from infra.embedded_postgres import has_database
from infra.embedded_postgres.programs import OLDEST_MAJOR
from infra.encryption import key_wrapper, secret_file
from infra.errors import StartupError
from infra.file_store import FileStore, StoreFailure
from infra.model_settings import DEMO_MODEL, ModelSettings
from infra.sandbox.probing import NoIsolation, working_bwrap
from infra.settings import Settings, load, variables
from models.base import new_id
from models.migrations import current_revision, revisions
from models.parts import TextPart
from server.listening import bind
from services import keyring
from services.model_catalog import ModelCatalog

_PATIENCE_SECONDS = 3


class _Skipped(Exception):
    """The check does not apply, or depends on one that failed."""


def examine(host: str, port: int, data_dir: Path, call_model: bool) -> bool:
    """Print a line for each check, and return whether none failed."""
    doctor = _Doctor(data_dir)
    checks: dict[str, Callable[[], str]] = {
        "Settings": doctor.check_settings,
        "Variables": _check_variables,
        "Data folder": doctor.check_data_folder,
        "File store": doctor.check_file_store,
        "Postgres": doctor.check_postgres,
        "Secret key": doctor.check_secret_key,
        "Redis": doctor.check_redis,
        "Sandbox": doctor.check_sandbox,
        "Port": lambda: _check_port(host, port),
        "Model": doctor.check_model,
        "Model call": lambda: doctor.check_model_call(call_model),
    }
    healthy = True
    for name, check in checks.items():
        try:
            verdict, said = "ok", check()
        except _Skipped as reason:
            verdict, said = "skip", str(reason)
        except StartupError as error:
            verdict, said, healthy = "FAIL", str(error), False
        print(f"{verdict:<5} {name:<12} {one_line(said)}", flush=True)
    return healthy


@dataclass
class _Doctor:
    """Each field is set by one check, for those after it."""

    data_dir: Path
    loaded: Settings | None = None
    wrapped_keys: list[bytes] | None = field(default=None, repr=False)
    model: str | None = None

    @property
    def settings(self) -> Settings:
        if self.loaded is None:
            raise _Skipped("Needs valid settings.")
        return self.loaded

    def check_settings(self) -> str:
        self.loaded = load(Settings)
        return "Valid."

    def check_data_folder(self) -> str:
        if self.settings.database_url and self.settings.secret_key and self.settings.file_store:
            raise _Skipped("Not used, as the database, the secret key and the file store are set.")
        folder = self.data_dir.absolute()
        nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise StartupError(
                f"{nearest} is not a folder that you can write to. "
                "Run as its owner, or choose another with --data-dir."
            )
        return f"{folder} " + ("is writable." if nearest == folder else "is made at first start.")

    def check_file_store(self) -> str:
        if self.settings.file_store is None:
            shared = " Every server must share it." if self.settings.redis_url else ""
            raise _Skipped(f"Not set, so files are kept in the data folder.{shared}")
        store, key = FileStore(self.settings, self.data_dir), new_id("doctor")

        async def probe() -> None:
            await store.put(key, Path(__file__))
            await store.read(key, 0, 1)
            await store.delete(key)

        try:
            asyncio.run(probe())
        except StoreFailure as failure:
            raise StartupError(f"It fails ({failure}). Check ANTIPHON_FILE_STORE.") from None
        return f"{store.place} can be written, read and deleted from."

    def check_postgres(self) -> str:
        if not self.settings.database_url and not has_database(self.data_dir):
            self.wrapped_keys = []
            raise _Skipped("The embedded database is made at first start.")
        return on_database(self.settings, self.data_dir, self._describe)

    async def _describe(self, db: Database) -> str:
        major = int(await db.runner.fetchval("SHOW server_version_num")) // 10_000
        if major < OLDEST_MAJOR:
            raise StartupError(f"Version {major} is too old. Use {OLDEST_MAJOR} or newer.")
        revision, newest = await current_revision(db), revisions()[-1]
        self.wrapped_keys = await keyring.wrapped_keys(db) if revision else []
        if revision == newest:
            return f"Version {major}, at revision {revision}, the newest."
        if not await db.runner.fetchval("SELECT has_schema_privilege(current_schema(), 'CREATE')"):
            raise StartupError("The user may not create tables. Make it the database's owner.")
        state = f"at revision {revision}" if revision else "empty"
        return f"Version {major}, {state}. The next start migrates it to {newest}."

    def check_secret_key(self) -> str:
        if self.wrapped_keys is None:
            raise _Skipped("Needs the database.")
        if not self.wrapped_keys:
            raise _Skipped("The database takes one at first start.")
        # Looked for first, as `key_wrapper` would make one.
        if not self.settings.secret_key and not os.path.lexists(secret_file(self.data_dir)):
            raise StartupError(f"There is none. {keyring.ADVICE}")
        wrapper = key_wrapper(self.settings, self.data_dir)
        for wrapped in self.wrapped_keys:
            keyring.unwrap(wrapper, wrapped)
        return "Matches the database."

    def check_redis(self) -> str:
        if self.settings.redis_url is None:
            raise _Skipped("Not set, so only one server can use the database.")
        try:
            with Redis.from_url(
                self.settings.redis_url.get_secret_value(),
                socket_timeout=_PATIENCE_SECONDS,
                socket_connect_timeout=_PATIENCE_SECONDS,
                retry=Retry(NoBackoff(), 0),
            ) as redis:
                redis.ping()
        except RedisError as error:
            reason = str(error).rstrip(".")
            raise StartupError(f"No answer ({reason}). Check ANTIPHON_REDIS_URL.") from None
        return "Answers."

    def check_sandbox(self) -> str:
        try:
            return f"{working_bwrap(self.settings)} confines commands."
        except NoIsolation as problem:
            if self.settings.sandbox and "sandbox" in self.settings.model_fields_set:
                raise StartupError(str(problem)) from None
            raise _Skipped(f"Agents cannot run commands. {problem}") from None

    def check_model(self) -> str:
        self.model = ModelCatalog(load(ModelSettings)).default
        if self.model == DEMO_MODEL:
            return f"{DEMO_MODEL}, a script. Set a provider's key for a real model."
        return f"{self.model} is configured."

    def check_model_call(self, wanted: bool) -> str:
        if not wanted:
            raise _Skipped("--call-model makes one.")
        if self.model in (None, DEMO_MODEL):
            raise _Skipped("Needs a configured model.")
        assert self.model is not None
        asyncio.run(_call(self.model))
        return f"{self.model} answered."


def _check_variables() -> str:
    known = [*variables(Settings), *variables(ModelSettings), *OPTION_VARIABLES]
    by_stem = {name.removeprefix("ANTIPHON_"): name for name in known}
    unknown = []
    for name in sorted(map(str.upper, os.environ)):
        stem = name.removeprefix("ANTIPHON_")
        if stem != name and name not in known and not stem.startswith("TEST_"):
            close = difflib.get_close_matches(stem, by_stem, n=1)
            unknown.append(f"{name} (did you mean {by_stem[close[0]]}?)" if close else name)
    if unknown:
        raise StartupError(f"Antiphon does not read {', '.join(unknown)}. Rename or unset.")
    return "Every ANTIPHON_* variable is known."


def _check_port(host: str, port: int) -> str:
    try:
        bind(host, port).close()
    except StartupError:
        if asyncio.run(_is_antiphon(host, port)):
            return f"Antiphon is already serving on {host}:{port}."
        raise
    return f"{host}:{port} is free."


async def _is_antiphon(host: str, port: int) -> bool:
    api = Api(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}", key="")
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(api.request("{ __typename }"), _PATIENCE_SECONDS)
    except ApiError as error:
        return error.code == "UNAUTHENTICATED"
    return False


async def _call(model: str) -> None:
    prompt = Prompt("", [Entry("user", [TextPart("Say OK.")])], "doctor", max_output_tokens=16)
    providers = Providers(load(ModelSettings))
    try:
        await providers.complete(model, prompt, Reply(lambda *_: None))
    except ProviderError as error:
        raise StartupError(
            f"{error.code}: {error.message.rstrip('.')}. "
            "Check ANTIPHON_MODEL, and the provider's key and address."
        ) from None
    finally:
        await providers.close()
