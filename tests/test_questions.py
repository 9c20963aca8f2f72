import pytest

from tests.support.client import refused
from tests.support.model_server import DEFAULT_ANSWER, Call

OPTIONS = [{"id": "r", "label": "Red"}, {"id": "g", "label": "Green"}]
QUESTIONS = [
    {"id": "one", "text": "One?", "options": OPTIONS},
    {"id": "many", "text": "Many?", "options": OPTIONS, "multiSelect": True},
    {"id": "own", "text": "Own?", "options": OPTIONS, "multiSelect": True, "allowFreeText": True},
    {"id": "open", "text": "Open?"},
]
ASK = Call("ask_questions", {"questions": QUESTIONS})


@pytest.fixture
def asked(owner, host, model):
    """Makes a session with open questions, and perhaps an approval from the same step."""

    async def ask(with_approval=False):
        await host.register(owner, "erase", "DESTRUCTIVE")
        model.script([ASK, Call("erase", {})] if with_approval else ASK)
        turn = await owner.ask("Go", agentId=await owner.create_agent())
        assert turn["outcome"] == ("PARKED" if with_approval else "COMPLETED")
        session = await owner.session(turn["sessionId"], "openQuestions { id }")
        return turn["sessionId"], session["openQuestions"][0]["id"]

    return ask


async def answer(client, set_id, answers):
    selection = "questionSet { state }"
    answered = await client.mutate(
        "answerQuestions", "AnswerQuestionsInput", selection, questionSetId=set_id, answers=answers
    )
    return answered["questionSet"]["state"]


async def test_the_first_answer_becomes_the_result_and_starts_a_turn(owner, model, asked):
    session_id, set_id = await asked()
    session = await owner.session(
        session_id, "phase openQuestions { toolCall { state } questions { allowFreeText } }"
    )
    free = [{"allowFreeText": allowed} for allowed in (False, False, True, True)]
    shown = {"toolCall": {"state": "PENDING"}, "questions": free}
    assert session == {"phase": "IDLE", "openQuestions": [shown]}
    answers = {"own": ["g", "Te\x00al", "g"], "one": "r", "many": [], "open": None}
    assert await answer(owner, set_id, answers) == "ANSWERED"
    assert (await owner.at_rest(session_id))["lastTurn"]["text"] == DEFAULT_ANSWER
    assert await answer(owner, set_id, {"one": "g"}) == "ANSWERED"
    (call,) = await owner.calls(session_id)
    assert call["result"]["answers"] == [
        {"id": "one", "question": "One?", "answer": "Red"},
        {"id": "own", "question": "Own?", "answer": ["Green", "Te\ufffdal"]},
    ]
    assert ("Red" in model.requests[-1].results[0][1], len(model.requests)) == (True, 2)
    assert await owner.session(session_id, "openQuestions { id }") == {"openQuestions": []}


async def test_answers_that_do_not_fit_are_refused_and_all_can_be_skipped(owner, model, asked):
    session_id, set_id = await asked()
    wrong = {
        "one": [["r"], "Red", "", 1, {"id": "r"}, False],
        "many": ["r", ["r", "mine"], [["r"]], [None]],
        "own": [["mine", "also mine"], [" "]],
        "open": ["a" * 10_001, ["text"]],
    }
    cases = [({key: each}, f"answers.{key}") for key, values in wrong.items() for each in values]
    for answers, field in [*cases, (["r"], "answers"), ({"other": "r"}, "answers")]:
        error = await refused(answer(owner, set_id, answers))
        assert (error.code, error.field) == ("VALIDATION_FAILED", field), answers
    assert (await refused(owner.decide(set_id))).code == "NOT_FOUND"
    await answer(owner, set_id, {})
    await owner.at_rest(session_id)
    assert model.requests[-1].results == [("ask_questions", '{"skipped":true}')]


async def test_questions_that_cannot_be_answered_go_back_to_the_model(owner, model):
    twice = {"id": "a", "text": "A?", "options": OPTIONS * 2}
    lists = [[], [{"id": "a"}], QUESTIONS[:1] * 2, [twice]]
    model.script([Call("ask_questions", {"questions": questions}) for questions in lists])
    turn = await owner.ask("Go")
    assert turn["text"] == DEFAULT_ANSWER
    assert [call["state"] for call in await owner.calls(turn["sessionId"])] == ["FAILED"] * 4


async def test_writing_on_dismisses_questions(owner, model, asked):
    session_id, set_id = await asked()
    assert (await owner.stop(session_id))["outcome"] == "NO_ACTIVE_TURN"
    await owner.ask("Never mind", sessionId=session_id)
    assert await answer(owner, set_id, {"one": "r"}) == "CLOSED"
    assert (await owner.at_rest(session_id))["phase"] == "IDLE"
    assert ("new message" in model.requests[-1].results[0][1], len(model.requests)) == (True, 2)


async def test_an_answer_waits_for_the_steps_approval(owner, host, model, asked):
    session_id, set_id = await asked(with_approval=True)
    await answer(owner, set_id, {"one": "r"})
    assert (await owner.session(session_id))["phase"] == "PARKED"
    await owner.decide(*await owner.approvals(session_id))
    await owner.at_rest(session_id)
    (_, answered), (_, erased) = model.requests[-1].results
    assert ("Red" in answered, erased, len(model.requests)) == (True, '{"got":{}}', 2)


async def test_an_answer_after_the_steps_approval_still_reaches_the_model(owner, model, asked):
    session_id, set_id = await asked(with_approval=True)
    await owner.decide(*await owner.approvals(session_id))
    assert (await owner.at_rest(session_id))["phase"] == "IDLE"
    assert await answer(owner, set_id, {"one": "r"}) == "ANSWERED"
    await owner.at_rest(session_id)
    assert "Red" in model.requests[-1].messages[-1][1]


async def test_an_answer_survives_a_stop(owner, host, model, asked):
    session_id, set_id = await asked(with_approval=True)
    await answer(owner, set_id, {"one": "r"})
    assert (await owner.stop(session_id))["session"]["phase"] == "IDLE"
    await owner.ask("Go on", sessionId=session_id)
    assert ("Red" in model.requests[-1].results[0][1], len(model.requests)) == (True, 2)
    assert host.ran == []
