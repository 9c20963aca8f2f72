"""`offline:demo`: a scripted model for building front ends, steered by words in the message."""

import json
import re
from asyncio import sleep

from engine.providers import demo_jobs, demo_tools
from engine.providers.base import Prompt, ProviderError, Reply, estimate_tokens
from engine.providers.past_calls import NO_RESULT
from models.parts import Channel, text_of

_WORD_SECONDS = 0.005
_SLOW_WORD_SECONDS = 0.2
_STEERING = re.compile(r"\b(long|slow|reasoning|markdown|fail|midway)(?:ly|ure)?\b", re.IGNORECASE)
_SITUATION = re.compile(r"\A\s*<situation>.*?</situation>\s*", re.DOTALL)
_PICKS = re.compile(r"<picked_fields>\n[^\n]*\n</picked_fields>\s*")
_ATTACHMENT = re.compile(r"<attachment>\n[^\n]*?: (\{[^\n]*)\n(.*?)</attachment>", re.DOTALL)

_INTRODUCTION = """\
I am `offline:demo`, a scripted stand-in that runs inside Antiphon. I cannot understand you.

For a real model, restart the server with `ANTHROPIC_API_KEY`, `OPENAI_API_KEY`, `GEMINI_API_KEY` \
or `OPENROUTER_API_KEY` set, or with `ANTIPHON_MODEL=ollama:name` for one that runs in Ollama.

To try out a front end, put any of these words in a message:

- **long**: a long answer
- **slow**: five words a second
- **reasoning**: reasoning before the answer
- **markdown**: headings, lists, a table and code
- **fail**: a failure before the first word
- **midway**: a failure in the middle of the answer
- **plan**: a plan with three steps
- **question**: a question for you to answer
- **artifact**: a published document
- **approval**: a tool call that waits for your approval
- **delegate**: a sub-agent, if I have the `orchestration` tools
- **architect**: a request to switch to architect mode
- **routine**: in architect mode, a routine for you to approve
- **draft**: in architect mode, a draft of an object type
- **call** `NAME {json}`: a call of any tool that I have
"""
_REASONING = (
    "The message asks for reasoning. A real model would weigh the question here, before it "
    "answers. I have only a script, so I will follow that."
)
_MARKDOWN = """\
# A sample from `offline:demo`

Text can be **bold**, *italic*, ~~struck out~~, `code` or a [link](https://example.com). \
It can hold accents (naïve), other scripts (こんにちは) and emoji (🎶).

## Lists

1. A numbered item
2. Another, which holds
   - a nested item
   - and a second

> A quotation stands apart.

| Voice | Sings | Bars |
| --- | --- | --: |
| Cantor | The verse | 8 |
| Choir | The response | 16 |

```python
def respond(verse: str) -> str:
    return f"<{verse}>"
```
"""
_PARAGRAPH = (
    "Paragraph {} of a long answer from `offline:demo`. It gives a front end enough text to "
    "scroll, to follow as it grows, to stop part of the way through, and to pick up again after "
    "a reload or a lost connection.\n\n"
)


async def answer(prompt: Prompt, reply: Reply) -> None:
    message, results = _latest(prompt)
    if done := demo_jobs.answer_to(message):  # first, since the words in its data must not steer
        reply.accepted = True
        reply.write("text", done)
        reply.flush()
        reply.finish = "stop"
        return
    attached, message = _ATTACHMENT.findall(message), _ATTACHMENT.sub("", _PICKS.sub("", message))
    message, calls = demo_tools.calls_in(message, {tool.name for tool in prompt.tools})
    words = {word.lower() for word in _STEERING.findall(message)}
    if "fail" in words and "midway" not in words:
        raise ProviderError("PROVIDER_UNAVAILABLE", "The demo model failed, as you asked.")
    reply.accepted = True
    text = _MARKDOWN if "markdown" in words else _INTRODUCTION
    if attached:
        text = "I cannot understand files, but here is what I was given.\n"
        text += "".join([_receipt(json.loads(facts), content) for facts, content in attached])
    if results:
        text = demo_tools.report(results)
    elif calls and "markdown" not in words:
        text = demo_tools.announcement(calls)
    if "long" in words:
        text += "\n" + "".join(map(_PARAGRAPH.format, range(1, 41)))
    if "midway" in words:
        text = text[: len(text) // 2]
    script = _deltas("reasoning", _REASONING) if "reasoning" in words else []
    tokens = 0
    for channel, delta in script + _deltas("text", text):
        tokens += estimate_tokens(delta)
        if prompt.max_output_tokens and tokens > prompt.max_output_tokens:
            reply.finish = "length"
            return
        reply.write(channel, delta)
        reply.flush()
        await sleep(_SLOW_WORD_SECONDS if "slow" in words else _WORD_SECONDS)
    if "midway" in words:
        raise ProviderError("PROVIDER_UNAVAILABLE", "The demo model failed midway, as you asked.")
    for name, arguments in calls:
        reply.write_call(reply.begin_call(), arguments, name)
    reply.finish = "stop"


def _latest(prompt: Prompt) -> tuple[str, list[str]]:
    """The message that is to be answered, or else the results that are."""
    for entry in reversed(prompt.entries):
        if entry.role == "user":
            text = _SITUATION.sub("", text_of(entry.parts))
            if text.startswith("<summary>"):  # its words must not steer
                break
            return ("", [text]) if text.startswith("<tool_result") else (text, [])
        if ids := [part.call_id for part in entry.parts if part.type == "tool_call"]:
            return "", [entry.results.get(call_id, NO_RESULT).text for call_id in ids]
    return "", []


def _receipt(facts: dict[str, str], content: str) -> str:
    start = " ".join(content[:80].split())
    got = f": {len(content) - 1:,} characters, starting “{start}”" if content else ""
    cut = "It was cut to fit." if "cut" in facts else None
    remarks = "".join([f" {each}" for each in (facts.get("note"), cut) if each])
    return f"\n- **{facts['name']}** ({facts['type']}){got}.{remarks}"


def _deltas(channel: Channel, text: str) -> list[tuple[Channel, str]]:
    return [(channel, word) for word in re.findall(r"\S+\s*", text)]
