"""Email, against a real SMTP server on loopback."""

import asyncio
import email
import email.policy
import ssl
from contextlib import AsyncExitStack

import pytest
from aiosmtpd.smtp import SMTP, AuthResult

from infra.email import Mailer, NotSent
from infra.errors import StartupError
from infra.settings import Settings, load
from services.connectors import notify_broken
from services.inbox.notifying import notify
from tests.support.client import refused
from tests.support.inbox import SETTINGS, fail_a_run, jobs_done, notices, prefer
from tests.support.model_server import Call
from tests.test_notifications import notice_for_owner
from tests.test_questions import ASK

SENDER = "Antiphon <antiphon@example.test>"
pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data is deprecated")


class Mailbox:
    def __init__(self):
        self.messages, self.logins, self.replies = [], [], []

    def authenticate(self, server, session, envelope, mechanism, given):
        is_private = server.transport.get_extra_info("ssl_object") is not None
        self.logins.append((given.login, given.password, is_private))
        return AuthResult(success=True)

    async def handle_DATA(self, server, session, envelope):
        if self.replies:
            return self.replies.pop(0)
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.messages.append((envelope.rcpt_tos, message))
        return "250 OK"


@pytest.fixture
def mailbox():
    return Mailbox()


@pytest.fixture
async def smtp(mailbox, certificate):
    """Starts a server with "starttls", "tls" or neither, and gives its host and port."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate)
    async with AsyncExitStack() as stack:

        async def listen(security=None):
            options = {"authenticator": mailbox.authenticate, "auth_require_tls": False}
            upgrade = context if security == "starttls" else None
            listener = await asyncio.get_running_loop().create_server(
                lambda: SMTP(mailbox, hostname="test", tls_context=upgrade, **options),
                "127.0.0.1",
                0,
                ssl=context if security == "tls" else None,
            )
            stack.callback(listener.close)
            return f"127.0.0.1:{listener.sockets[0].getsockname()[1]}"

        yield listen


@pytest.fixture
async def server(start, smtp):
    server = await start(smtp_url=f"smtp://{await smtp()}?tls=off", smtp_from=SENDER)
    await set_address(server.owner, " ada@example.test ")
    return server


async def set_address(client, address):
    changed = await client.mutate(
        "setNotificationEmail", "SetNotificationEmailInput", SETTINGS, address=address
    )
    return changed["notificationSettings"]


async def test_a_broken_connector_is_mailed_to_those_who_manage_it(server, owner, mailbox):
    await prefer(owner, "CONNECTION_BROKEN", email=True)
    ((workspace_id,),) = await server.sql("SELECT id FROM workspaces")
    async with server.db.transaction() as tx:
        await notify_broken(tx, workspace_id, None, "Wiki", "It answered HTTP 503.")
    await jobs_done(server)
    ((_, message),) = mailbox.messages
    assert message["subject"] == "Wiki is not working"
    assert "It answered HTTP 503." in message.get_content()


async def test_only_chosen_types_are_mailed_and_each_once(server, owner, model, mailbox):
    await fail_a_run(owner, model, "Before choosing")
    await jobs_done(server)
    await prefer(owner, "RUN_FAILED", email=True)
    await prefer(owner, "ROUTINE_NOTICE", email=True)
    settings = await prefer(owner, "ROUTINE_NOTICE", inApp=False)
    assert (settings["emailAvailable"], settings["emailAddress"]) == (True, "ada@example.test")
    assert (await refused(prefer(owner, "SESSION_WAITING", email=True))).field == "email"
    model.script(ASK)
    await owner.ask("Waiting")
    run = await fail_a_run(owner, model)
    await jobs_done(server)
    for _ in range(2):
        await notify(server.app.ctx, await notice_for_owner(server, "Only by mail"))
        await jobs_done(server)
    await set_address(owner, None)
    await fail_a_run(owner, model, "No address")
    await jobs_done(server)

    (to, failure), (_, notice) = mailbox.messages
    assert (to, failure["From"], failure["Subject"]) == (
        ["ada@example.test"],
        SENDER,
        "Digest failed",
    )
    assert run["error"]["message"] in failure.get_content()
    assert f"Session: {run['session']['id']}" in failure.get_content()
    assert "http" not in failure.get_content()
    assert notice["Subject"] == "Only by mail"
    assert "Only by mail" not in [each["title"] for each in await notices(owner)]


async def test_a_public_address_gives_a_link_to_the_console(start, smtp, model, mailbox):
    url = f"smtp://{await smtp()}?tls=off"
    server = await start(smtp_url=url, smtp_from=SENDER, public_url="https://chat.example/")
    await set_address(server.owner, "ada@example.test")
    for kind in ("RUN_FAILED", "ROUTINE_NOTICE"):
        await prefer(server.owner, kind, email=True)
    run = await fail_a_run(server.owner, model)
    await jobs_done(server)
    await notify(server.app.ctx, await notice_for_owner(server, "Of no session"))
    await jobs_done(server)
    failure, notice = (message.get_content().splitlines() for _, message in mailbox.messages)
    assert f"Open it: https://chat.example/chat/{run['session']['id']}" in failure
    assert "Open it: https://chat.example/inbox" in notice


async def test_a_title_stays_text(server, owner, model, mailbox):
    await prefer(owner, "ROUTINE_NOTICE", email=True)
    title = "Grüße =?utf-8?q?a=0Ab?= " + "é" * 50 + "\r\nBcc: ben@example.test"
    model.script(Call("notify", {"title": title, "body": "One\n.\n<b>Two</b>"}))
    routine_id = await owner.create_routine("Stock", toolGroups=["notifications"])
    await owner.run(await owner.run_routine(routine_id))
    await jobs_done(server)
    ((to, message),) = mailbox.messages
    assert (to, message["Bcc"]) == (["ada@example.test"], None)
    assert message["Subject"] == title.replace("\r\n", " ")
    assert message.get_content_type() == "text/plain"
    assert "One\n.\n<b>Two</b>" in message.get_content()
    assert "Stock" in message.get_content()


async def test_guests_and_odd_addresses_are_refused(owner):
    guest = await owner.guest()
    assert (await refused(set_address(guest, "ben@example.test"))).code == "FORBIDDEN"
    assert (await refused(prefer(guest, "RUN_FAILED", email=True))).code == "FORBIDDEN"
    settings = (await guest.query(f"{{ viewer {{ {SETTINGS} }} }}"))["notificationSettings"]
    assert (settings["emailAvailable"], settings["emailAddress"]) == (False, None)
    for odd in (
        "ada",
        "a@x.test, b@x.test",
        "a@x.test\nBcc: b",
        "A <a@x.test>",
        "a" * 250 + "@x.test",
        "a@-x.test",
        "a@x-.test",
    ):
        assert (await refused(set_address(owner, odd))).field == "address"


async def test_an_unusual_address_is_mailed_until_its_member_is_a_guest(server, owner, mailbox):
    address = "r&d+o'neil#1@x-y.test"
    await set_address(owner, address)
    await prefer(owner, "ROUTINE_NOTICE", email=True)
    before, after = [await notice_for_owner(server, title) for title in ("Before", "After")]
    await notify(server.app.ctx, before)
    await jobs_done(server)
    await server.sql("UPDATE members SET role = 'GUEST'")
    await notify(server.app.ctx, after)
    await jobs_done(server)
    assert [(to, each["To"], each["Subject"]) for to, each in mailbox.messages] == [
        ([address], address, "Before")
    ]


async def test_retries_are_bounded_and_a_firm_refusal_gets_none(
    server, owner, mailbox, monkeypatch
):
    monkeypatch.setattr("services.inbox.mailing.RETRY_SECONDS", (0, 0))
    await prefer(owner, "ROUTINE_NOTICE", email=True)
    busy = "451 Try later"
    for title, replies in (("Late", [busy] * 2), ("Never", [busy] * 3), ("Refused", ["550 No"])):
        mailbox.replies = replies
        await notify(server.app.ctx, await notice_for_owner(server, title))
        await jobs_done(server)
        assert mailbox.replies == []
    assert [message["Subject"] for _, message in mailbox.messages] == ["Late"]


async def test_a_password_goes_only_over_tls_to_a_trusted_server(
    smtp, mailbox, certificate, monkeypatch
):
    async def send(scheme, security):
        mailer = Mailer(f"{scheme}://ada:p%40ss@{await smtp(security)}", SENDER)
        await mailer.send("id", "ada@example.test", "Hi", "Hello")

    for scheme, security, reason in (
        ("smtp", None, "NotSupported"),
        ("smtp", "starttls", "CertVerification"),
        ("smtps", "tls", "CertVerification"),
    ):
        with pytest.raises(NotSent, match=reason):
            await send(scheme, security)
    assert (mailbox.logins, mailbox.messages) == ([], [])
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    await send("smtp", "starttls")
    await send("smtps", "tls")
    assert (mailbox.logins, len(mailbox.messages)) == ([(b"ada", b"p@ss", True)] * 2, 2)


@pytest.mark.parametrize(
    ("url", "sender", "problem"),
    [
        ("smtp://ada:hunter2@mail.test?tls=off", SENDER, "SMTP_URL .* never sent without TLS"),
        ("smtp://ada:hunter2@mail.test?tls=maybe", SENDER, "SMTP_URL .* write smtp://"),
        ("smtp://ada:hunter2", SENDER, "SMTP_URL .* port"),
        ("smtp://ada@mail.test", SENDER, "SMTP_URL .* both"),
        ("mail.test:587", SENDER, "SMTP_URL .* write smtp://"),
        ("smtp://mail.test", "", "ANTIPHON_SMTP_FROM .* needs a sender"),
        ("smtp://mail.test", "Antiphon", "ANTIPHON_SMTP_FROM .* needs a sender"),
    ],
)
def test_a_wrong_setting_stops_the_start(monkeypatch, url, sender, problem):
    monkeypatch.setenv("ANTIPHON_SMTP_URL", url)
    monkeypatch.setenv("ANTIPHON_SMTP_FROM", sender)
    with pytest.raises(StartupError, match=problem) as raised:
        load(Settings)
    assert "hunter2" not in str(raised.value)
