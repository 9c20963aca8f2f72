"""A step's input: its size, the little that is kept of it, and its request built again."""

from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any

import msgspec

from engine.attachments import Attachments
from engine.history import build_prompt
from engine.providers.base import Prompt, ToolSpec
from engine.providers.client import WIRES
from engine.providers.profiles import Profile, profile_of
from engine.providers.wire import Target
from engine.steps import Attempt
from infra.model_settings import DEMO_MODEL, ModelSettings, UnusableModel
from models.sessions import LastInput, Session
from models.summaries import StepInput
from services.errors import Code, Refusal
from services.turns.edit import Edit
from services.turns.setup import Setup, Setups

_LEAST_RATIO, _MOST_RATIO = 0.75, 4.0  # beyond these, it is the report that is wrong
_PICTURE = "(A picture, left out here.)"


@dataclass(frozen=True, slots=True)
class Input:
    setup: Setup
    prompt: Prompt
    estimate: int  # of its tokens, with its files as the chosen model takes them

    @property
    def ratio(self) -> float:
        """Real tokens to each estimated one. It depends on the language as well as the model."""
        last = self.setup.session.last_input
        return last.ratio if last and last.model == self.setup.models[0] else 1.0

    def keep(self, edit: Edit, attempt: Attempt) -> None:
        """If the step has been stored."""
        if attempt.message_id not in edit.changes.messages:
            return
        setup, last, usage = self.setup, edit.session.last_input, attempt.usage
        tools = msgspec.json.encode(self.prompt.tools)
        digest = blake2b(tools + setup.briefing.encode(), digest_size=12).hexdigest()
        ratio, is_known = self.ratio, last is not None and last.tools_digest == digest
        if usage and not usage.estimated and attempt.model == setup.models[0]:
            ratio = min(max(usage.input_tokens / self.estimate, _LEAST_RATIO), _MOST_RATIO)
        edit.session.last_input = LastInput(setup.models[0], round(ratio, 3), digest)
        calls = [call for said in setup.transcript for call in said.calls]
        end = setup.transcript[-1].position + 1 if setup.transcript else 0
        row = StepInput(
            session_id=setup.session.id,
            message_id=attempt.message_id,
            workspace_id=setup.session.workspace_id,
            definition_id=setup.session.definition_id,
            version=setup.session.version,
            folded_until=setup.summary.until_position if setup.summary else 0,
            whole_from=setup.whole_from,
            until_position=end,
            open_call_ids=[call.id for call in calls if call.result_position is None],
            tools_digest=digest,
            tools=None if is_known else msgspec.json.decode(tools),
            briefing=None if is_known else setup.briefing,
        )
        edit.step_inputs.append(row)


class PastRequests:
    def __init__(self, setups: Setups, attachments: Attachments, settings: ModelSettings) -> None:
        self._setups = setups
        self._attachments = attachments
        self._settings = settings

    async def rebuild(self, session: Session, step: StepInput, model: str) -> tuple[str, Any]:
        target = self._target(model)
        prompt = build_prompt(await self._setups.recall(session, step))
        prompt = replace(prompt, tools=[ToolSpec(**tool) for tool in step.tools or ()])
        prompt = await self._attachments.resolve(prompt, model)
        body = WIRES[target.profile.wire].request(target, prompt)
        return target.profile.wire, _without_pictures(
            msgspec.json.decode(msgspec.json.encode(body))
        )

    def _target(self, model: str) -> Target:
        if model == DEMO_MODEL:
            return Target(model, model, Profile())
        try:
            endpoint = self._settings.endpoint(model)
        except UnusableModel as error:
            raise Refusal(Code.INVALID_STATE, f"Its provider is not set up now. {error}") from None
        return Target(model, endpoint.name, profile_of(endpoint))


def _without_pictures(value: Any) -> Any:
    match value:
        case {"type": "image", "source": {"type": "base64"} as source}:
            return value | {"source": {**source, "data": _PICTURE}}
        case {"type": "image_url", "image_url": dict(image)}:
            return value | {"image_url": image | {"url": _PICTURE}}
        case {"type": "input_image"}:
            return value | {"image_url": _PICTURE}
        case dict():
            return {key: _without_pictures(item) for key, item in value.items()}
        case list():
            return [_without_pictures(item) for item in value]
    return value
