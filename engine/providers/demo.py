"""`offline:demo`: a scripted model for building front ends, steered by words in the message."""

import re
from asyncio import sleep

from engine.providers.base import Prompt, ProviderError, Reply, estimate_tokens
from models.parts import Channel, text_of

_WORD_SECONDS = 0.005
_SLOW_WORD_SECONDS = 0.2
_STEERING = re.compile(r"\b(long|slow|reasoning|markdown|fail|midway)(?:ly|ure)?\b", re.IGNORECASE)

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
    asked = next((entry for entry in reversed(prompt.entries) if entry.role == "user"), None)
    words = {word.lower() for word in _STEERING.findall(text_of(asked.parts) if asked else "")}
    if "fail" in words and "midway" not in words:
        raise ProviderError("PROVIDER_UNAVAILABLE", "The demo model failed, as you asked.")
    reply.accepted = True
    text = _MARKDOWN if "markdown" in words else _INTRODUCTION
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
    reply.finish = "stop"


def _deltas(channel: Channel, text: str) -> list[tuple[Channel, str]]:
    return [(channel, word) for word in re.findall(r"\S+\s*", text)]
