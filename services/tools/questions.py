"""The questions of an `ask_questions` call, and which answers fit them."""

from collections.abc import Mapping
from typing import Any

import msgspec

from services.errors import invalid

MAX_FREE_TEXT = 10_000


class Option(msgspec.Struct):
    id: str
    label: str


class Question(msgspec.Struct, rename="camel"):
    id: str
    text: str
    options: list[Option] = []
    multi_select: bool = False
    allow_free_text: bool = False

    @property
    def takes_free_text(self) -> bool:
        return self.allow_free_text or not self.options


def questions_of(arguments: Mapping[str, Any]) -> list[Question]:
    """For arguments that match the tool's schema."""
    return msgspec.convert(arguments["questions"], list[Question])


def repeated_id(arguments: Mapping[str, Any]) -> str | None:
    """What a JSON Schema cannot say."""
    questions = questions_of(arguments)
    groups: list[list[Question] | list[Option]] = [questions, *(each.options for each in questions)]
    if any(len({item.id for item in group}) < len(group) for group in groups):
        return "each question, and each option within one, needs an id of its own"
    return None


def result_of(questions: list[Question], answers: object) -> dict[str, Any]:
    """The call's result: the answers with their options' labels. No answers at all is a skip."""
    if not isinstance(answers, dict):
        raise invalid("answers", "must be an object, with question ids as its keys")
    if unknown := answers.keys() - {question.id for question in questions}:
        raise invalid("answers", f"has `{min(unknown)[:64]}`, which is no question's id")
    given = [
        {"id": each.id, "question": each.text, "answer": _labelled(each, answers[each.id])}
        for each in questions
        if answers.get(each.id) not in (None, [])
    ]
    return {"answers": given} if given else {"skipped": True}


def _labelled(question: Question, answer: object) -> str | list[str]:
    field = f"answers.{question.id}"
    if isinstance(answer, list) != question.multi_select:
        raise invalid(field, "must be a list" if question.multi_select else "must be one string")
    values: list[Any] = answer if isinstance(answer, list) else [answer]
    if not all(isinstance(v, str) and v.strip() and len(v) <= MAX_FREE_TEXT for v in values):
        raise invalid(field, f"must hold text of 1 to {MAX_FREE_TEXT:,} characters")
    labels = {option.id: option.label for option in question.options}
    if sum(value not in labels for value in values) > int(question.takes_free_text):
        rest = ", and at most one text of your own" if question.takes_free_text else " only"
        raise invalid(field, f"must hold ids of the question's options{rest}")
    chosen: list[str] = [labels.get(value, value) for value in dict.fromkeys(values)]
    return chosen if question.multi_select else chosen[0]
