"""The operations that GraphiQL opens with work as they are written."""

import re
from pathlib import Path

from graphql import build_schema, parse, validate

ROOT = Path(__file__).parents[1]
EXAMPLES = re.findall(r"`([^`]+)`", (ROOT / "web/graphiql/src/examples.js").read_text())


async def test_every_example_is_valid_and_the_servers_answer_has_no_error(owner):
    schema = build_schema((ROOT / "schema.graphql").read_text())
    assert len(EXAMPLES) > 3
    for example in EXAMPLES:
        assert validate(schema, parse(example)) == []
        if "\nsubscription " not in example:
            assert (await owner.raw(example)).get("errors") is None
