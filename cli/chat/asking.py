"""Puts approvals and questions to the person. Each answer becomes a mutation's input."""

import msgspec

from cli.chat.api import Json
from cli.chat.screen import Screen
from cli.chat.tool_text import visible, whole_json


def show_wait(screen: Screen, wait: Json) -> None:
    name = visible(wait["toolCall"]["name"])
    match wait["__typename"]:
        case "Approval":
            screen.request(f"{name} needs approval to run with:", whole_json(wait["arguments"], 2))
        case "QuestionSet":
            for question in wait["questions"]:
                _show_question(screen, question)
        case "SetupRequest":
            items = [f"  {visible(each['name'])}. {each['audience']}" for each in wait["items"]]
            screen.request(visible(wait["reason"]), "\n".join(items))
            screen.notice(
                f"Type no secret here. Answer {wait['id']} with `answerSetupRequest`, or write on."
            )
        case _:
            screen.notice(f"{name} waits for the browser that declared it.")


def ask_approval(screen: Screen, approval: Json) -> Json:
    """There is no default, and edited arguments are shown again before they can be approved."""
    decision, edited = {"approvalId": approval["id"]}, None
    show_wait(screen, approval)
    while True:
        match screen.reply("Approve? [y]es, [n]o, [e]dit: ").lower():
            case "y" | "yes":
                return decision | {"approve": True, "arguments": edited}
            case "n" | "no":
                reason = screen.reply("Reason (optional): ")
                return decision | {"approve": False, "reason": reason or None}
            case "e" | "edit":
                edited = _edited(screen, approval["arguments"])
                approval = approval | {"arguments": edited}
                show_wait(screen, approval)


def ask_questions(screen: Screen, asked: Json) -> Json:
    answers = {}
    for question in asked["questions"]:
        _show_question(screen, question)
        numbers = "numbers with commas" if question["multiSelect"] else "a number"
        ways = [numbers] * bool(question["options"]) + ["your own words"] * question[
            "allowFreeText"
        ]
        while line := screen.reply(f"Answer with {' or '.join(ways)} (Enter skips): "):
            if answer := read_answer(question, line):
                answers[question["id"]] = answer
                break
    return {"questionSetId": asked["id"], "answers": answers}


def read_answer(question: Json, line: str) -> str | list[str] | None:
    """None if the line does not fit the question."""
    ids = {str(number): option["id"] for number, option in enumerate(question["options"], 1)}
    pieces = [piece.strip() for piece in line.split(",")] if question["multiSelect"] else [line]
    values: list[str] = [ids[piece] for piece in pieces if piece in ids]
    if own := ", ".join(piece for piece in pieces if piece and piece not in ids):
        if not question["allowFreeText"]:
            return None
        values.append(own)
    if not values:
        return None
    return values if question["multiSelect"] else values[0]


def _show_question(screen: Screen, question: Json) -> None:
    options = [f"  {n}. {visible(each['label'])}" for n, each in enumerate(question["options"], 1)]
    screen.request(visible(question["text"]), "\n".join(options))


def _edited(screen: Screen, arguments: Json) -> Json:
    """An empty line keeps them."""
    line = whole_json(arguments)
    while line := screen.reply("Arguments: ", line):
        try:
            return msgspec.json.decode(line, type=Json)
        except (ValueError, RecursionError) as error:
            screen.failure(f"Write a JSON object. {error}")
    return arguments
