"""Cron and the two kinds of filter give the right answer, or say what is wrong with them."""

from datetime import UTC, datetime

from infra.text import storable, storable_json
from models.triggers import Filter, FilterMatch, FilterOperator, Rule, Schedule
from services import cron, filters
from services.errors import Refusal
from tests.fuzz import values
from tests.fuzz.conftest import TALLIES, times
from tests.fuzz.hints import ATTRIBUTES, VALUES
from tests.support.client import ApiError
from tests.support.records import create_record, create_type, titles

OPERATORS = [each.value for each in FilterOperator]


def test_a_cron_is_refused_or_gives_rising_times(rng):
    for _ in times(100):
        text = values.cron(rng)
        text = storable(values.spoiled_text(rng, text)) if rng.random() < 0.3 else text
        after = datetime(rng.choice([1970, 2011, 2027, 3000]), rng.randint(1, 12), 28, tzinfo=UTC)
        try:
            found = cron.preview(Schedule(text, rng.choice(values.ZONES[:11])), after, 3)
        except Refusal as refusal:
            TALLIES["parser cron"][refusal.code] += 1
        else:
            assert after < found[0] < found[1] < found[2], text
            TALLIES["parser cron"]["ok"] += 1


def test_a_triggers_filter_is_refused_or_judges_any_payload(rng):
    for _ in times(500):
        path = storable(rng.choice(["a", "a", "a", f"a.{rng.choice(values.TEXTS)}"]))
        value, seen = (storable_json(values.anything(rng, 1)) for _ in range(2))
        rule = Rule(path, FilterOperator(rng.choice(OPERATORS)), value)
        try:
            filters.check_filter(filter := Filter(FilterMatch.AND, [rule]))
        except Refusal as refusal:
            TALLIES["parser trigger filter"][refusal.code] += 1
            continue
        assert filters.matches(filter, {"a": seen}) in (True, False)
        assert len(filters.continuation_key({"a": seen}, path) or "") <= 512
        if rule.operator == "EQUALS" and path == "a" and isinstance(value, str | int):
            assert filters.matches(filter, {"a": value})
        TALLIES["parser trigger filter"]["ok"] += 1


async def test_a_record_filter_finds_the_awkward_texts_that_it_should(faults, owner, rng):
    await create_type(owner, attributes=[{"key": k, "type": "TEXT"} for k in ("name", "text")])
    short = [storable(text) for text in values.TEXTS if len(text) < 70]
    texts = {str(n): f"a{''.join(rng.sample(short, rng.randint(1, 3)))}z" for n in range(12)}
    for name, text in texts.items():
        await create_record(owner, {"name": name, "text": text})
    for _ in times(25):
        text = rng.choice(list(texts.values()))
        start = rng.randrange(len(text))
        part = text[start : start + rng.choice([1, 2, 3, 4, 9])]
        faults.next((text, part))
        equal = {name for name, each in texts.items() if each == text}
        assert set(await titles(owner, ("text", "EQUALS", text))) == equal
        found = set(await titles(owner, ("text", "CONTAINS", part)))
        assert found >= {name for name, each in texts.items() if part in each}, (text, part)
        assert all(part.casefold() in texts[name].casefold() for name in found), part
        TALLIES["parser record filter, checked"]["ok"] += 2


async def test_a_record_filter_of_any_values_is_refused_or_answered(faults, start, rng):
    owner = (await start(rate_limit=0)).owner
    await create_type(owner)
    await create_record(owner, {"name": "Acme", "amount": 19.9, "due": "2027-01-31"})

    def value():
        one = rng.choice([rng.choice(VALUES), values.anything(rng, 1), rng.choice(values.DAYS)])
        return rng.choice([one, one, [one], values.spoiled(rng, one)])

    for _ in times(60):
        rules = [
            (rng.choice(ATTRIBUTES), rng.choice(OPERATORS), value())
            for _ in range(rng.choice([1, 1, 2]))
        ]
        search = rng.choice([None, rng.choice(values.TEXTS)])
        faults.next((rules, search))
        try:
            await titles(owner, *rules, match=rng.choice(["AND", "OR"]), search=search)
            TALLIES["parser record filter"]["ok"] += 1
        except ApiError as error:
            assert error.code in ("VALIDATION_FAILED", "LIMIT_EXCEEDED")
            TALLIES["parser record filter"][error.code] += 1
