"""`make bench` keeps up with the schema and with the console's documents."""

from benchmarks.everything.listing import CASES, fields_without_a_case


def test_every_query_and_mutation_has_a_case():
    assert fields_without_a_case() == []


def test_no_two_cases_share_a_name():
    assert len({case.name for case in CASES}) == len(CASES)
