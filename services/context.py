"""What every use case is handed."""

from dataclasses import dataclass, field

from infra.bus import Bus
from infra.database import Database
from infra.extraction.extractor import Extractor
from infra.file_store import FileStore
from infra.outbound import Outbound
from infra.passes import Passes
from infra.settings import Settings
from infra.tasks import Tasks
from models.triggers import TriggerType
from services.keyring import Keyring
from services.model_catalog import ModelCatalog
from services.monitoring.monitor import Monitor
from services.ports import (
    Asides,
    Follower,
    Presence,
    Requests,
    Ringer,
    Transcriber,
    TriggerKind,
    Utility,
)
from services.recent import RecentSessions
from services.secrets.stock import Stock
from services.slots import Slots
from services.tools.shelves import Shelves
from services.vault import Vault


@dataclass(frozen=True)
class Context:
    settings: Settings
    db: Database
    bus: Bus
    tasks: Tasks
    keyring: Keyring
    vault: Vault
    shelves: Shelves
    catalog: ModelCatalog
    follower: Follower
    ringer: Ringer
    presence: Presence
    utility: Utility
    asides: Asides
    requests: Requests
    transcriber: Transcriber
    files: FileStore
    extractor: Extractor
    slots: Slots
    outbound: Outbound
    monitor: Monitor
    public_url: str  # the base of webhook addresses
    trigger_kinds: dict[TriggerType, TriggerKind] = field(default_factory=dict)
    secrets: Stock = field(default_factory=Stock)
    passes: Passes = field(default_factory=Passes)
    recent: RecentSessions = field(default_factory=RecentSessions)
    # Kept by `services/flags.py`.
    budgeted: set[str] = field(default_factory=set)  # workspaces that may have a budget
    hiding: set[str] = field(default_factory=set)  # definitions that may hide tool details
