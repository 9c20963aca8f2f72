"""Sends plain-text email through an SMTP server."""

import asyncio
import re
import smtplib
import ssl
from contextlib import closing, suppress
from dataclasses import dataclass, field
from email.header import Header
from email.mime.text import MIMEText
from email.utils import formataddr, formatdate, parseaddr
from urllib.parse import SplitResult, unquote, urlsplit

TIMEOUT_SECONDS = 20
SENDS_AT_ONCE = 2  # each takes one of the event loop's few threads
_PORTS = {"smtp": 587, "smtps": 465}
_WORD = r"[\w'+=&#$*^~{}-]+"  # without % ! | /, which some relays take for a route or a file
_LABEL = r"(?!-)[a-zA-Z0-9-]+(?<!-)"
_ADDRESS = re.compile(rf"{_WORD}(\.{_WORD})*@{_LABEL}(\.{_LABEL})*", re.ASCII)


def is_address(text: str) -> bool:
    """One bare address, with nothing that a header or an SMTP command would interpret."""
    return len(text) <= 254 and _ADDRESS.fullmatch(text) is not None


class NotSent(Exception):
    """Gives only the kind of failure, since a server's reply may quote the address."""

    def __init__(self, error: OSError) -> None:
        code = getattr(error, "smtp_code", 0)
        if isinstance(error, smtplib.SMTPRecipientsRefused):
            ((code, _),) = error.recipients.values()
        super().__init__(f"{type(error).__name__} {code or ''}".strip())
        self.for_good = code >= 500


@dataclass(frozen=True, slots=True)
class SmtpServer:
    host: str
    port: int
    tls_at_once: bool
    starttls: bool
    user: str
    password: str = field(repr=False)

    @staticmethod
    def of(url: SplitResult) -> "SmtpServer":
        """Raises ValueError, with a message that does not quote the address."""
        user, password = unquote(url.username or ""), unquote(url.password or "")
        in_clear = (url.scheme, url.query) == ("smtp", "tls=off")
        try:
            port = url.port or _PORTS[url.scheme]
        except ValueError:
            raise ValueError("write the port as a number") from None
        if not url.hostname or (url.query and not in_clear):
            raise ValueError("write smtp://host:587, smtps://host:465 or smtp://host:25?tls=off")
        if in_clear and (user or password):
            raise ValueError("a password is never sent without TLS, so drop it or tls=off")
        if bool(user) != bool(password) or not (user + password).isascii():
            raise ValueError("give both a user and a password, in ASCII")
        at_once = url.scheme == "smtps"
        return SmtpServer(url.hostname, port, at_once, not (at_once or in_clear), user, password)


class Mailer:
    def __init__(self, url: str, sender: str) -> None:
        self._server = SmtpServer.of(urlsplit(url))
        self._name, self._sender = parseaddr(sender)
        self._domain = self._sender.partition("@")[2]
        self._room = asyncio.Semaphore(SENDS_AT_ONCE)

    async def send(self, message_id: str, to: str, subject: str, text: str) -> None:
        """Raises NotSent. A repeat has the same `message_id`, by which mailboxes drop it."""
        message = MIMEText(text, "plain", "utf-8")
        message["From"] = formataddr((self._name, self._sender))
        message["To"] = to
        # Always encoded, so that nothing in it is read as a new header or an encoded word.
        message["Subject"] = Header(" ".join(subject.split()), "utf-8", 76, "Subject").encode()
        message["Date"] = formatdate(usegmt=True)
        message["Message-ID"] = f"<{message_id}@{self._domain}>"
        message["Auto-Submitted"] = "auto-generated"
        try:
            async with self._room:
                await asyncio.to_thread(self._deliver, to, message.as_string())
        except OSError as error:  # smtplib's and ssl's own errors are among these
            raise NotSent(error) from None

    def _deliver(self, to: str, message: str) -> None:
        server, tls = self._server, ssl.create_default_context()
        where = (server.host, server.port, self._domain)
        with closing(
            smtplib.SMTP_SSL(*where, timeout=TIMEOUT_SECONDS, context=tls)
            if server.tls_at_once
            else smtplib.SMTP(*where, timeout=TIMEOUT_SECONDS)
        ) as smtp:
            if server.starttls:
                smtp.starttls(context=tls)  # raises if the server does not offer it
            if server.user:
                smtp.login(server.user, server.password)
            smtp.sendmail(self._sender, [to], message)
            with suppress(OSError):  # it has been accepted, and must not be sent again
                smtp.quit()
