"""Work that a server does once, and that each test's server would do again with the same result."""

from functools import cache
from types import SimpleNamespace

import asyncpg

import app
from server.documents import Documents

LONGEST_DOCUMENT = 20_000


def share_between_servers():
    """Servers in processes of their own still do all of it."""
    app.build_schema = cache(app.build_schema)
    _share_valid_documents()
    _share_postgres_types()


def _share_valid_documents():
    check, trees = Documents._check, {}

    def remembered(documents, text):
        key = documents._schema, text
        tree = trees.get(key) or check(documents, text)
        if len(text) <= LONGEST_DOCUMENT:
            trees[key] = tree
        return tree

    Documents._check = remembered


def _share_postgres_types():
    """Each connection asks about arrays and enums. In one cluster, an id always means one type."""
    introspect, answers = asyncpg.Connection._introspect_types, {}

    async def remembered(connection, ids, timeout):  # noqa: ASYNC109
        key = connection._addr, frozenset(ids)
        if key not in answers:
            types, statement = await introspect(connection, ids, timeout)
            answers[key] = types, SimpleNamespace(name=statement.name)
        return answers[key]

    asyncpg.Connection._introspect_types = remembered
