"""A model with a small window that also summarises, and the operations of compaction."""

import json

from tests.support.model_server import DEFAULT_MODEL, Refuse, Tokens

WINDOW = 8000
SMALL = {"model_context_tokens": {DEFAULT_MODEL: WINDOW}}
TOO_LONG = Refuse(400, code="context_length_exceeded")
FOLLOW = """subscription($id: ID!, $after: Int) { sessionEvents(sessionId: $id, afterSeq: $after) {
  __typename seq ... on Notice { code } ... on MessageStored { message { id } }
  ... on TextDelta { messageId text reset }
  ... on CompactionFinished { outcome automatic error { code message retryable } } } }"""


def is_fold(request):
    return request.messages[-1][1].startswith("<fold_data>")


def sent(request):
    return json.dumps(request.body, ensure_ascii=False)


def chatter(count, words=8):
    return [f"Message {number}: " + "word " * words for number in range(count)]


class Narrow:
    """Refuses what is over its window. `steps` and `summaries` are answers to give first."""

    def __init__(self, model, window=WINDOW, bytes_a_token=4, **windows):
        self.steps, self.summaries = [], []
        self.asked, self.folds, self.refused = [], [], []
        self._window, self._windows, self._bytes_a_token = window, windows, bytes_a_token
        model.answer_with(self._answer)

    def _answer(self, request):
        texts = [text for _, text in request.messages + request.results]
        size = len("".join([*texts, json.dumps(request.body.get("tools"))]).encode())
        tokens = int(size / self._bytes_a_token)
        if tokens > self._windows.get(request.model, self._window):
            self.refused.append(request)
            return TOO_LONG
        if is_fold(request):
            self.folds.append(request)
            return self.summaries.pop(0) if self.summaries else [f"Summary {len(self.folds)}."]
        self.asked.append(request)
        return self.steps.pop(0) if self.steps else ["Noted.", Tokens(input=tokens)]

    @property
    def folded(self):
        return "".join(request.messages[-1][1] for request in self.folds)


async def ask_to_compact(client, session_id):
    selection = "session { seq compacting }"
    asked = await client.mutate("compactSession", "SessionIdInput", selection, sessionId=session_id)
    return asked["session"]


async def finished(client, session_id, after=0):
    async with client.subscribe(FOLLOW, id=session_id, after=after) as stream:
        return await stream.until("CompactionFinished")


async def compact(client, session_id):
    return await finished(client, session_id, (await ask_to_compact(client, session_id))["seq"])


async def summary(client, session_id):
    return (await client.session(session_id, "summary { text untilPosition model }"))["summary"]


async def model_input(client, message_id):
    query = "query($id: ID!) { modelInput(messageId: $id) { model format body } }"
    return await client.query(query, id=message_id)


async def step_ids(client, session_id):
    session = await client.session(session_id, "messages(last: 100) { nodes { id role } }")
    return [each["id"] for each in session["messages"]["nodes"] if each["role"] == "ASSISTANT"]
