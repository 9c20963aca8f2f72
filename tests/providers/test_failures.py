"""Each way that an attempt fails gives a code, and says whether to try again."""

import socket
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from engine.providers import wire
from engine.providers.base import MAX_REPLY_CHARACTERS
from engine.providers.failures import MAX_MESSAGE_CHARACTERS, failure, retry_after
from models.tokens import Usage
from tests.providers.calls import CHAT, ask, chunk, each_format, fail, prompt, raw
from tests.support.model_server import API_KEY, Cut, Gate, Pause, Raw, Refuse, StreamError


@each_format
@pytest.mark.parametrize(
    ("refusal", "code", "retryable"),
    [
        (Refuse(429, retry_after=7), "PROVIDER_RATE_LIMITED", True),
        (Refuse(429, code="insufficient_quota"), "PROVIDER_QUOTA_EXHAUSTED", False),
        (Refuse(429, code="enforced_spend_limit_reached"), "PROVIDER_QUOTA_EXHAUSTED", False),
        (Refuse(400, "Your credit balance is too low"), "PROVIDER_QUOTA_EXHAUSTED", False),
        (Refuse(500), "PROVIDER_UNAVAILABLE", True),
        (Refuse(529, retry_after=1.5), "PROVIDER_UNAVAILABLE", True),
        (Refuse(504), "PROVIDER_TIMEOUT", True),
        (Refuse(401), "PROVIDER_AUTH_FAILED", False),
        (Refuse(404), "MODEL_UNAVAILABLE", False),
        (Refuse(400), "PROVIDER_REFUSED", False),
        (Refuse(400, code="context_length_exceeded"), "CONTEXT_TOO_LONG", False),
        (Refuse(400, "prompt is too long: 9 tokens > 8"), "CONTEXT_TOO_LONG", False),
    ],
)
async def test_a_refusal_is_classified(server, providers, model, refusal, code, retryable):
    server.script(refusal)
    error, reply = await fail(providers, model)
    advice = "Start a new session, or pick a larger model. " * (code == "CONTEXT_TOO_LONG")
    assert (error.code, error.retryable) == (code, retryable)
    assert error.message == advice + refusal.message
    assert error.retry_after == refusal.retry_after
    assert reply.usage(prompt()) == Usage()


@each_format
@pytest.mark.parametrize(
    ("step", "code", "retryable"),
    [
        (Cut(), "PROVIDER_UNAVAILABLE", True),
        (StreamError(), "PROVIDER_UNAVAILABLE", True),
        (StreamError(code="rate_limit_error"), "PROVIDER_RATE_LIMITED", True),
        (StreamError(code="invalid_request_error"), "PROVIDER_REFUSED", False),
        (Raw(b"data: {broken\n\n"), "PROVIDER_BAD_RESPONSE", True),
        (Raw(b"data: " + b"[" * 100_000 + b"\n\n"), "PROVIDER_BAD_RESPONSE", True),
        (Raw(b"x" * (wire.MAX_EVENT_BYTES + 1)), "REPLY_TOO_LARGE", False),
        ("x" * MAX_REPLY_CHARACTERS, "REPLY_TOO_LARGE", False),
    ],
    ids=range(8),
)
async def test_a_failure_midway_keeps_the_text(server, providers, model, step, code, retryable):
    server.script(["So far", step])
    error, reply = await fail(providers, model)
    assert (error.code, error.retryable) == (code, retryable)
    assert (reply.text, reply.finish, reply.usage(prompt()).estimated) == ("So far", None, True)


async def test_a_stream_that_never_ends_is_bounded(server, providers, monkeypatch):
    monkeypatch.setattr(wire, "MAX_STREAM_BYTES", 10_000)
    server.script([Raw(b": still here\n\n" * 1000), Gate()])
    assert (await fail(providers, CHAT))[0].code == "REPLY_TOO_LARGE"


async def test_finishing_with_error_is_a_failure(server, providers):
    server.script([raw(chunk("error", content="So far"))])
    assert (await fail(providers, CHAT))[0].retryable


@each_format
@pytest.mark.parametrize("streaming", [True, False])
async def test_silence_ends_the_attempt(server, connect, model, streaming):
    server.script(["So far", Gate()] if streaming else [Gate(), Refuse(500)])
    error, _ = await fail(connect(model_idle_seconds=0.05), model)
    assert (error.code, error.retryable) == ("PROVIDER_TIMEOUT", True)


async def test_keep_alives_alone_do_not_hold_an_attempt_for_ever(server, connect):
    server.script([Raw(b": waiting\n\n"), Pause(0.005)] * 100_000)
    assert (await fail(connect(model_idle_seconds=0.05), CHAT))[0].code == "PROVIDER_TIMEOUT"


async def test_a_steady_answer_outlasts_the_idle_deadline(server, connect):
    server.script(["a", Pause(0.02)] * 40)
    assert (await ask(connect(model_idle_seconds=0.5), CHAT)).text == "a" * 40


@each_format
async def test_a_reason_is_bounded_storable_and_holds_no_secret(server, providers, model):
    said = f"Bad {API_KEY} sk-proj-abc***1234 https://me:pw@proxy \x00\ud800" + "x" * 5000
    server.script(Refuse(401, said))
    error, _ = await fail(providers, model)
    assert error.message.startswith("Bad [removed] [removed] https://[removed]proxy \ufffd\ufffdx")
    assert len(error.message) == MAX_MESSAGE_CHARACTERS


async def test_an_unreachable_server_is_retryable(connect):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        error, _ = await fail(connect(openai_base_url=url), CHAT)
    assert (error.code, error.retryable) == ("PROVIDER_UNAVAILABLE", True)


@each_format
@pytest.mark.parametrize(
    ("status", "kind", "body", "code"),
    [
        (200, "text/event-stream", ": ends early\n\n", "PROVIDER_UNAVAILABLE"),
        (200, "text/html", "<h1>Sign in</h1>", "PROVIDER_BAD_RESPONSE"),
        (200, "application/json", '{"error": {"code": 429}}', "PROVIDER_RATE_LIMITED"),
        (307, "text/plain", "", "PROVIDER_BAD_RESPONSE"),
        (502, "text/html", "<h1>Bad gateway</h1>", "PROVIDER_UNAVAILABLE"),
    ],
)
async def test_what_is_not_an_answer_fails(server, connect, model, status, kind, body, code):
    async def respond(request):
        elsewhere = {"Location": server.url + request.path}
        return web.Response(status=status, content_type=kind, text=body, headers=elsewhere)

    app = web.Application()
    app.router.add_post("/{path:.*}", respond)
    async with TestServer(app) as other:
        url = str(other.make_url(""))
        error, _ = await fail(connect(openai_base_url=f"{url}/v1", anthropic_base_url=url), model)
    assert error.code == code
    assert not server.requests


async def test_a_model_without_a_key_is_unavailable(connect):
    error, _ = await fail(connect(gemini_api_key=None), "gemini:gemini-3.8-flash")
    assert error.code == "MODEL_UNAVAILABLE"
    assert "GEMINI_API_KEY" in error.message


@pytest.mark.parametrize(
    "body", [[{"error": {"message": "No."}}], {"error": "No."}, {"detail": "No."}, "No."]
)
def test_the_reason_is_found_in_any_shape_of_error(body):
    assert failure(body, 400).message == "No."


def test_retry_after_is_read_in_each_form():
    later = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert 3000 < retry_after({"retry-after": later}) <= 3600
    assert retry_after({"retry-after-ms": "250", "retry-after": "1"}) == 0.25
    assert retry_after({"retry-after": "-1"}) == 0
    assert [retry_after({"retry-after": odd}) for odd in ("soon", "nan", "inf")] == [None] * 3
