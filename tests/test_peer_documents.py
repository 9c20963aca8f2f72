"""The side-by-side benchmark is run by hand, so this notices when the API leaves it behind."""

from pathlib import Path

import graphql

from benchmarks.peers.targets import antiphon


def test_the_benchmarks_documents_are_valid():
    sdl = (Path(__file__).parents[1] / "schema.graphql").read_text()
    schema = graphql.build_schema(sdl, assume_valid=True, no_location=True)
    documents = [
        text
        for text in vars(antiphon).values()
        if isinstance(text, str) and text.startswith(("query ", "mutation ", "subscription "))
    ]
    assert documents
    for text in documents:
        assert graphql.validate(schema, graphql.parse(text)) == [], text
