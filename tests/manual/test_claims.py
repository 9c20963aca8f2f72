"""Every fenced block of every Markdown file belongs to a test."""

from importlib import import_module

import pytest

from tests.manual.pages import Page, blocks_of, claimed_by, claims, page_names
from tests.test_docs import ROOT

# Each of these reads the page itself and uses all its blocks of that language, so that it fails,
# or runs the new one, when a block is added.
WHOLE_PAGES = {
    "audit:graphql": "test_audit.test_each_page_read_is_logged_and_nothing_else_opens",
    "backups:sh": "test_backups."
    "test_the_pages_commands_carry_everything_to_a_new_folder_and_on_to_another_postgres",
    "dashboards:graphql": "test_demo."
    "test_the_samples_get_a_folder_of_their_own_and_fill_the_guides_dashboard",
    "embedding:js": "test_embedding.test_the_browser_renews_its_token_and_loses_no_event",
    "embedding:python": "test_embedding.test_the_guides_route_is_the_example_hosts",
    "records:graphql": "test_records.test_the_manual_works_and_a_list_takes_no_query_per_record",
    "tutorial:graphql": "test_docs.test_the_tutorial_works_step_by_step",
}


def declared_claims():
    for path in ROOT.glob("tests/**/test_*.py"):
        if "@claims(" in path.read_text():
            module = import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
            for name, test in vars(module).items():
                if name.startswith("test_"):
                    yield from getattr(test, "claims", ())


def test_every_example_is_claimed_by_a_test():
    for module, name in (test.split(".") for test in WHOLE_PAGES.values()):
        assert hasattr(import_module(f"tests.{module}"), name)
    claimed = {block for claim in [*WHOLE_PAGES, *declared_claims()] for block in claimed_by(claim)}
    blocks = [block for page in page_names() for block in blocks_of(page)]
    left = [f"{block.page}.md:{block.line}" for block in blocks if block not in claimed]
    assert left == [], "Run each in a test that claims it, as CONTRIBUTING.md says."


async def test_a_test_fails_if_it_leaves_out_what_it_has_claimed():
    page = Page([*blocks_of("tutorial")])

    async def run_one(guide):
        guide("tutorial").take("createAgent")

    with pytest.raises(AssertionError, match="Claimed, but not run"):
        await claims("tutorial")(run_one)(guide=lambda name: page)
