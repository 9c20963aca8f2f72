"""One AG-UI run: hands in what is new, then follows the session until it needs the client."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress

from models.events import Delta, EventType, LiveEvent, Stored
from models.messages import Message, MessageRole
from models.sessions import ParkedOn, Session, SessionPhase
from models.tools import ToolCall
from models.turns import Turn, TurnOutcome
from models.waits import WaitKind
from server.agui import interrupts, messages
from server.agui.events import Writer
from server.agui.request import CLIENT_ID, Json, Options, RunInput, Said
from server.errors import format_error
from services.access import Caller
from services.context import Context
from services.errors import Code, Refusal, not_found
from services.events import session_events
from services.messages import message_pages, messages_by_id, turns_by_id
from services.sending import Outgoing, checked_tools, send
from services.sessions import check_text
from services.steering import retry_turn
from services.stopping import stop_message, stop_session
from services.threads import find_thread, open_thread
from services.tools.hiding import hiding_from
from services.waits import Waiting, open_waits_of, submit_browser_result

NEWEST_MESSAGES = 100  # that a client is brought up to date with


class Run:
    def __init__(
        self, ctx: Context, caller: Caller, given: RunInput, options: Options, held: list[Json]
    ) -> None:
        self._ctx = ctx
        self._caller = caller
        self._given = given
        self._options = options
        self._writer = Writer(held)
        self._names = {"threadId": given.thread_id, "runId": given.run_id}
        self._session_id: str | None = None
        self._after_seq = 0
        self._sent: list[Message] = []
        self._turn: Turn | None = None  # the caller's latest, among those seen
        self._stops_on_close = False

    async def begin(self) -> None:
        """All that can be refused, so that it is before the response starts."""
        ctx, caller, given = self._ctx, self._caller, self._given
        caller.person()
        if unanswered := given.unanswered():
            check_text("content", unanswered[-1].text())
        session = await find_thread(ctx, caller, given.thread_id)
        if session is None and given.resume:
            raise not_found("interrupt in this thread")
        if session is None and unanswered:
            # Checked here as well, so that unfit input leaves no empty session behind.
            given.pairs()
            await checked_tools(caller, given.browser_tools())
            session = await open_thread(ctx, caller, given.thread_id, self._options.agent_id)
        about = {"sessionId": session.id} if session else {}
        self._writer.emit("RUN_STARTED", **self._names, metadata=about)
        if session is None:
            return
        self._session_id, self._after_seq = session.id, session.seq
        if session.next_position:
            await self._catch_up(session)
        acted = await self._hand_in_results(session)
        if given.resume:
            acted |= await interrupts.resume(ctx, caller, session.id, given.resume)
        acted |= await self._send_new(session, unanswered)
        if not acted and given.messages and session.last_outcome == TurnOutcome.FAILED:
            acted = await self._retry(session)
        self._stops_on_close = acted and self._options.cancel_on_disconnect

    async def events(self) -> AsyncGenerator[list[Json], None]:
        try:
            yield self._writer.take()
            if self._session_id is None:
                self._writer.finish(**self._names, outcome={"type": "success"})
            else:
                stream = await session_events(
                    self._ctx, self._caller, self._session_id, self._after_seq
                )
                async with aclosing(stream):
                    async for batch in stream:
                        if await self._pass_on(batch):
                            break
                        if events := self._writer.take():
                            yield events
        except (asyncio.CancelledError, GeneratorExit):
            if self._stops_on_close and not self._ctx.slots.closed:
                self._ctx.tasks.spawn(self._stop())
            raise
        except Exception as error:
            formatted = format_error(error)
            self._writer.fail(message=formatted["message"], **formatted["extensions"])
        yield self._writer.take()

    async def _catch_up(self, session: Session) -> None:
        pages = await message_pages(self._ctx, self._caller, [session.id], NEWEST_MESSAGES, None)
        if session.id not in pages:
            raise not_found("session")
        stored, self._after_seq = pages[session.id].page.rows, pages[session.id].after_seq
        hidden = await self._hidden([call for message in stored for call in message.calls])
        self._writer.catch_up(messages.transcript(stored, self._caller.member_id, hidden))

    async def _hand_in_results(self, session: Session) -> bool:
        results = {said.tool_call_id: said for said in self._given.messages if said.role == "tool"}
        waiting = await self._waiting(session.id) if results and session.open_call_count else []
        due = [w for w in waiting if w.wait.kind == WaitKind.BROWSER and w.call.id in results]
        for each in due:
            said = results[each.call.id]
            await submit_browser_result(
                self._ctx, self._caller, each.id, CLIENT_ID, said.text(), said.error or None
            )
        return bool(due)

    async def _send_new(self, session: Session, unanswered: list[Said]) -> bool:
        ours = [said.id for said in unanswered if said.id.startswith("msg_")]
        found = await messages_by_id(self._ctx, self._caller, ours) if ours else []
        stored = {message.id for message in found if message.session_id == session.id}
        for said in unanswered:
            try:
                if said.id not in stored:
                    await self._send(session, said)
            except Refusal as refusal:
                # Clients keep a message that was refused, and it must not block those after it.
                unfit = refusal.code in (Code.VALIDATION_FAILED, Code.LIMIT_EXCEEDED, Code.CONFLICT)
                if said is unanswered[-1] or not unfit:
                    raise
        return bool(self._sent)

    async def _send(self, session: Session, said: Said) -> None:
        outgoing = Outgoing(
            said.text(),
            session.id,
            self._options.agent_id,
            messages.client_message_id(session.id, said.id),
            timezone=self._options.timezone,
            context=self._given.pairs(),
            browser_tools=self._given.browser_tools(),
            ask=True,
        )
        sent = await send(self._ctx, self._caller, outgoing)
        if sent.changes:
            self._sent.append(sent.message)

    async def _retry(self, session: Session) -> bool:
        for turn in await turns_by_id(self._ctx, self._caller, [session.last_turn_id or ""]):
            if turn.acts_for_id == self._caller.member_id:
                self._turn, _ = await retry_turn(self._ctx, self._caller, turn.id)
                return True
        return False

    async def _pass_on(self, batch: list[LiveEvent]) -> bool:
        """Returns whether the run has ended."""
        for item in batch:
            if isinstance(item, Delta):
                self._writer.delta(item)
            elif isinstance(item, Stored):
                await self._pass_on_stored(item)
                session = item.changes.session
                if item.event.seq == session.seq and await self._end_if_at_rest(session):
                    return True
            elif await self._end_if_at_rest(item.session):
                return True
        return False

    async def _pass_on_stored(self, item: Stored) -> None:
        writer, changes, subject_id = self._writer, item.changes, item.event.subject_id or ""
        match item.event.type:
            case EventType.MESSAGE:
                message = changes.messages[subject_id]
                is_read = message.position is not None and not message.removed_at
                if message.role == MessageRole.ASSISTANT:
                    writer.answer(message)
                elif message.role == MessageRole.USER and is_read:
                    writer.said(messages.user_message(message, self._caller.member_id))
            case EventType.TOOL_CALL:
                call = changes.calls[subject_id]
                if call.message_id not in changes.removed_ids:
                    writer.call(call, call.id in await self._hidden([call]))
            case EventType.TURN_STARTED | EventType.TURN_ENDED:
                writer.drop_draft()
                if changes.turns[subject_id].acts_for_id == self._caller.member_id:
                    self._turn = changes.turns[subject_id]
            case EventType.NOTICE:
                writer.emit("CUSTOM", name="antiphon.notice", value=item.event.detail)

    async def _end_if_at_rest(self, session: Session) -> bool:
        if session.phase == SessionPhase.RUNNING:
            return False
        waiting = await self._waiting(session.id) if session.open_call_count else []
        if not waiting and ParkedOn.SUB_AGENTS in session.parked_on:
            return False
        if self._turn and (error := self._turn.error):
            self._writer.fail(error.code, error.message, retryable=error.retryable)
            return True
        outcome: Json = {"type": "success"}
        if asked := [each for each in waiting if each.wait.kind != WaitKind.BROWSER]:
            outcome = {"type": "interrupt", "interrupts": list(map(interrupts.interrupt, asked))}
        elif waiting:
            outcome["pendingToolCallIds"] = [each.call.id for each in waiting]
        elif self._turn and self._turn.outcome == TurnOutcome.CANCELLED:
            outcome = {"type": "cancelled"}
        self._writer.finish(**self._names, outcome=outcome)
        return True

    async def _waiting(self, session_id: str) -> list[Waiting]:
        """What this client can answer."""
        return [
            each
            for each in await open_waits_of(self._ctx, self._caller, [session_id])
            if each.wait.decider_id in (self._caller.member_id, None)
            and (each.wait.kind != WaitKind.BROWSER or each.wait.client_id == CLIENT_ID)
        ]

    async def _hidden(self, calls: Sequence[ToolCall]) -> set[str]:
        """The ids of those whose details are kept back. A client must see the calls it runs."""
        flagged = list({call.definition_id or "" for call in calls} & self._ctx.hiding)
        hiding = await hiding_from(self._ctx, self._caller, flagged) if flagged else {}
        if not hiding:
            return set()
        waiting = await self._waiting(calls[0].session_id)
        theirs = {each.call.id for each in waiting if each.wait.kind == WaitKind.BROWSER}
        return {call.id for call in calls if call.definition_id in hiding} - theirs

    async def _stop(self) -> None:
        with suppress(Refusal):
            for message in reversed(self._sent):
                await stop_message(self._ctx, self._caller, message)
            if (turn := self._turn) and all(each.turn_id != turn.id for each in self._sent):
                await stop_session(self._ctx, self._caller, turn.session_id, turn.id, None)
