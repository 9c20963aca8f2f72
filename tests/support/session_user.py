"""A person in one session, who remembers what the server has acknowledged."""

import itertools

from tests.support.client import ApiError
from tests.support.turn_rig import NUMBERED

BROWSER = {"name": "click", "description": "Clicks.", "inputSchema": NUMBERED}


class User:
    def __init__(self, client, session_id):
        self._client, self._session_id, self._numbers = client, session_id, itertools.count()
        self.sent = {}  # messages' ids by their text, which is their client id too
        self.withdrawn = set()
        self.approved = {}  # by call: the arguments of each approval that may have come first
        self._verdicts = {}

    async def call(self, field, input_type, selection, may_refuse=(), **input):
        """As a client does, it asks again if it gets no answer. None if it is refused."""
        while True:
            try:
                return await self._client.mutate(field, input_type, selection, **input)
            except ApiError as error:
                if error.code in may_refuse:
                    return None
                if error.code != "UNAVAILABLE":
                    raise

    def _new_text(self):
        return f"[message {next(self._numbers)} of {self._session_id}]"

    async def edit(self, message_id):
        """The new message's position, unless a turn runs or another edit came first."""
        text = self._new_text()
        edited = await self.call(
            "editMessage",
            "EditMessageInput",
            "message { id position }",
            ["INVALID_STATE", "NOT_FOUND"],
            messageId=message_id,
            text=text,
            clientMessageId=text,
        )
        if edited:
            self.sent[text] = edited["message"]["id"]
        return edited and edited["message"]["position"]

    async def say(self, text=None, when_busy="QUEUE", browser=True):
        text = text or self._new_text()
        sent = await self.call(
            "sendMessage",
            "SendMessageInput",
            "message { id }",
            ["TURN_IN_PROGRESS"] if when_busy == "REJECT" else (),
            **{"browserTools": [BROWSER], "clientId": "tab"} if browser else {},
            sessionId=self._session_id,
            text=text,
            clientMessageId=text,
            whenBusy=when_busy,
        )
        if sent:
            assert self.sent.setdefault(text, sent["message"]["id"]) == sent["message"]["id"], text

    async def compact(self):
        await self.call(
            "compactSession", "SessionIdInput", "session { id }", sessionId=self._session_id
        )

    async def stop(self, **named):
        done = await self.call(
            "stopSession", "StopSessionInput", "outcome", sessionId=self._session_id, **named
        )
        if done["outcome"] == "WITHDRAWN":
            self.withdrawn.add(named["clientMessageId"])
        return done["outcome"]

    async def respond_to(self, wait_id, kind, call_id, refuse, edit):
        if kind == "QUESTIONS":
            field, subject = "answerQuestions", "questionSet"
            input = {"questionSetId": wait_id, "answers": {} if refuse else {"q": "That"}}
        elif kind == "BROWSER":
            field, subject = "submitBrowserResult", "browserCall"
            input = {"browserCallId": wait_id, "clientId": "tab"}
            input["error" if refuse else "result"] = "Clicked"
        else:
            field, subject = "decideApproval", "approval"
            input = {"approvalId": wait_id, "approve": not refuse}
            input["arguments"] = {"n": 2} if edit else None
            if not refuse and wait_id not in self._verdicts:
                self.approved.setdefault(call_id, []).append(input["arguments"] or {"n": 1})
        input_type = f"{field[0].upper()}{field[1:]}Input"
        done = await self.call(field, input_type, f"{subject} {{ state }}", **input)
        state = done[subject]["state"]
        assert state != "OPEN", "the answer was not taken"
        assert self._verdicts.setdefault(wait_id, state) == state, "the first answer must stand"
