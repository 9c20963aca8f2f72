"""The quirks of providers and model families, as data."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal
from urllib.parse import urlsplit

from engine.providers.base import Effort
from infra.model_settings import Endpoint


@dataclass(frozen=True, slots=True)
class Profile:
    wire: Literal["chat", "responses", "anthropic"] = "chat"
    reasons: bool = True  # False: reasoning parameters are refused
    least_effort: Effort = "none"  # what "none" becomes
    cache_key: bool = False  # takes `prompt_cache_key`
    cache_control: bool = False  # caches only when asked to
    takes_tools: bool = True
    sees: bool = True  # takes pictures
    short_call_ids: bool = False  # exactly nine letters and digits

    # Chat Completions
    max_tokens_field: str = "max_tokens"
    nested_effort: bool = False  # `reasoning.effort` in place of `reasoning_effort`
    alternates: bool = False  # its chat template refuses two user messages in a row
    signed_calls: bool = False  # a step's first call needs a thought signature
    reasoned_steps: bool = False  # with tools, each assistant message needs `reasoning_content`

    # Anthropic
    thinking: Literal["budget", "adaptive", "bound"] = "budget"
    max_tokens: int = 32_000  # the parameter is required

    def effort(self, asked: Effort | None) -> Effort | None:
        if not self.reasons:
            return None
        return self.least_effort if asked == "none" else asked


# Every row whose pattern matches the start of `provider:name` applies, later over earlier. The
# general rows describe the newest models, so that one released tomorrow is likely to work.
_OPENAI = "openai(-responses)?:(ft:)?"
_QUIRKS: list[tuple[str, dict[str, Any]]] = [
    ("openai-responses:", {"wire": "responses"}),
    (_OPENAI + r"(gpt-[5-9]|o\d)", {"max_tokens_field": "max_completion_tokens"}),
    (_OPENAI + r"(gpt-5(-|$)|gpt-[6-9]|gpt-oss|o\d|.*-codex)", {"least_effort": "low"}),
    (_OPENAI + r"(gpt-[34]|chatgpt|gpt-.*-chat)", {"reasons": False}),
    ("gemini:", {"least_effort": "low"}),
    ("openrouter:", {"nested_effort": True}),
    ("openrouter:~?anthropic/", {"cache_control": True}),
    (r"openai:.*(gemma|stral|mixtral|llama-?2)", {"alternates": True}),
    (r"openai:.*(stral|mixtral)", {"short_call_ids": True}),
    ("(gemini|openai):(models/|google/)?gemini-", {"signed_calls": True}),
    ("openai:(deepseek|kimi)-", {"reasoned_steps": True}),
    ("anthropic:", {"wire": "anthropic"}),
    ("anthropic:claude-", {"thinking": "bound", "least_effort": "low"}),
    (r"anthropic:claude-[a-z]+-4", {"thinking": "budget", "least_effort": "none"}),
    (r"anthropic:claude-[a-z]+-4-[6-9]", {"thinking": "adaptive"}),
    ("anthropic:claude-3", {"thinking": "budget", "reasons": False, "max_tokens": 4096}),
]

# A self-hosted model can have any name, so only a refusal reveals its quirks.
_NO_TOOLS = (
    "does not support tools"  # Ollama
    "|tool choice requires --enable-auto-tool-choice"  # vLLM
    "|requires --jinja flag"  # llama.cpp
    "|no endpoints found that support tool use"  # OpenRouter
    "|function calling is not enabled"  # Gemini
    "|must alternate"  # though they do: the template has no place for results
)
_NO_PICTURES = re.compile(
    "(does not|doesn't|that) support (image|vision|multimodal)"  # OpenRouter, LM Studio, Ollama
    "|image(s|_url| inputs?)? (is|are) (not|only) supported"  # llama.cpp, OpenAI
    "|required for image input"  # Ollama
    "|not a multimodal model"  # vLLM
    "|unknown variant .image_url"  # DeepSeek
    "|content must be a string",  # Groq
    re.IGNORECASE,
)
_LESSONS: list[tuple[str, dict[str, Any]]] = [
    ("must alternate|role 'user' after role 'tool'", {"alternates": True}),
    ("tool call id.*length (of )?9", {"short_call_ids": True}),
    (_NO_TOOLS, {"takes_tools": False}),
]


def corrected(profile: Profile, refusal: str, sent_tools: bool) -> Profile | None:
    """The profile that a refusal calls for, if it teaches anything new."""
    for pattern, row in _LESSONS:
        better = replace(profile, **row)
        applies = sent_tools or "takes_tools" not in row
        if applies and better != profile and re.search(pattern, refusal, re.IGNORECASE):
            return better
    return None


def is_blind(refusal: str) -> bool:
    """Whether a refusal says that the model takes no pictures at all."""
    return _NO_PICTURES.search(refusal) is not None


def profile_of(endpoint: Endpoint) -> Profile:
    quirks: dict[str, Any] = {}
    if endpoint.provider == "openai" and not endpoint.relocated:
        quirks["wire"] = "responses"
    if urlsplit(endpoint.base_url).hostname == "api.openai.com":
        quirks["cache_key"] = True
    for pattern, row in _QUIRKS:
        if re.match(pattern, f"{endpoint.provider}:{endpoint.name}", re.IGNORECASE):
            quirks |= row
    return Profile(**quirks)
