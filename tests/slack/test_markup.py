"""Markdown becomes Slack's markup, in messages that fit and that ping no crowd."""

import random
import re

import pytest

from integrations.slack.markup import to_messages

ALLOWED = re.compile(r"<(?:(?:https?://|mailto:)[^<>|\s]*(?:\|[^<>\n]+)?|@[UW]\w+|#[CG]\w+)>")
PINGS = [
    *("<!channel>", "<!here|here>", "<!subteam^S123>", "<@S123>", "&lt;!everyone&gt;"),
    *("[all](!channel)", "![all](!here)", "[a](<!subteam^S1>)", "`<!here>`", "\\<!channel\\>"),
    "[x> <!channel](https://example.com/a|b>c)",
]
SCRAPS = [
    *PINGS,
    *("**", "*", "_", "~~", "`", "``", "\n```\n", "\n\n", "\n", "\n> ", "\n- ", "\n    - ", "&"),
    *("\n1. ", "\n# ", "\n---\n", "\n\n|a|b|\n|-|-|\n|", "|", "<", ">", "<@U123>", "é😀", "&" * 90),
    *("[a link](https://example.com/?a=1&b=2)", "<https://example.com>", "x" * 300),
]


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("**bold** *it* ~~gone~~ `a<b`", "*bold* _it_ ~gone~ `a&lt;b`"),
        ("# Title\n\ntext\nmore", "*Title*\n\ntext\nmore"),
        ("[a & b](https://x.test/?a=1&b=2)", "<https://x.test/?a=1&amp;b=2|a &amp; b>"),
        ("- a\n  - b\n\n3. c\n4. d", "• a\n    • b\n\n3. c\n4. d"),
        ("> one\n> two", "> one\n> two"),
        ("```py\nif a < b:\n\n    **c**\n```", "```\nif a &lt; b:\n\n    **c**\n```"),
        ("|a|b|\n|-|-|\n|long|[c](http://d)|", "```\na    | b\nlong | c (http://d)\n```"),
        ("<@U123> in <#C123>, <!channel>", "<@U123> in <#C123>, &lt;!channel&gt;"),
        ("snake_case and 2 * 3", "snake_case and 2 * 3"),
    ],
)
def test_markdown_is_converted(markdown, expected):
    assert to_messages(markdown) == [expected]


def test_a_long_code_block_is_fenced_in_each_message():
    lines = [f"line {number}" for number in range(1000)]
    messages = to_messages("```\n" + "\n".join(lines) + "\n```")
    assert len(messages) == 3
    assert all(each.startswith("```\n") and each.endswith("\n```") for each in messages)
    assert [line for each in messages for line in each.split("\n")[1:-1]] == lines


def test_any_text_fits_keeps_its_words_in_order_and_pings_no_crowd():
    chance = random.Random(9)
    for _ in range(300):
        words = [f"w{number}w" for number in range(chance.randrange(1, 40))]
        markdown = "".join(f"{chance.choice(SCRAPS)} {word} " for word in words)
        most = chance.choice([100, 200, 3500])
        messages = to_messages(markdown, most)
        for message in messages:
            assert message.strip() and len(message) <= most, markdown
            assert message.count("```") % 2 == 0, markdown
            assert "<" not in ALLOWED.sub("", message), markdown
            assert not re.search("&(?!amp;|lt;|gt;)", message), markdown
        if "|-|" not in markdown:  # Markdown drops the cells that a row has too many of
            assert re.findall(r"w\d+w", " ".join(messages)) == words, markdown
