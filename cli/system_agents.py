"""`antiphon webhooks`: a system agent's webhook has no author, to whom the API could show it."""

from cli.options import DEFAULT_DATA_DIR, DEFAULT_URL, DataDir
from cli.tables import print_table


def webhooks(data_dir: DataDir = DEFAULT_DATA_DIR) -> None:
    """Print the secret addresses of the webhooks in the agents file."""
    from cli.stores import with_database
    from infra.database import Database
    from infra.encryption import key_wrapper
    from infra.settings import Settings, load
    from services.keyring import open_keyring
    from services.system_agents import system_webhooks
    from services.system_storing import key_of
    from services.webhooks import address_of

    async def read(db: Database) -> list[tuple[str, ...]]:
        settings = load(Settings)
        keyring = await open_keyring(db, key_wrapper(settings, data_dir))
        base = settings.public_url or DEFAULT_URL
        return [
            (of.workspace_id, of.system_key or "", key_of(hook), address_of(keyring, base, hook))
            for of, hook in await system_webhooks(db)
        ]

    print_table(("Workspace", "Of", "Trigger", "Address"), with_database(data_dir, read))
