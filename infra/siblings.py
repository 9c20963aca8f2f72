"""How one of the processes that share a port asks the others for something."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from infra.tasks import Tasks

ANSWER_SECONDS = 2


@dataclass(frozen=True)
class Letterbox:
    """Made before forking, so it needs no address, and outlasts a process that is replaced."""

    slot: socket.socket
    inside: socket.socket

    @staticmethod
    def make() -> "Letterbox":
        ends = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
        for end in ends:
            end.setblocking(False)
        return Letterbox(*ends)


@dataclass(frozen=True)
class Siblings:
    """A question is a socket, posted into the other's letterbox, on which that one answers."""

    number: int = 0  # this process's
    letterboxes: Sequence[Letterbox] = ()  # everyone's, or none for a process that is alone

    async def ask(self) -> dict[int, bytes | None]:
        """None for one that is down, starting or stuck."""
        others = [number for number in range(len(self.letterboxes)) if number != self.number]
        return dict(zip(others, await asyncio.gather(*map(self._ask, others)), strict=True))

    async def _ask(self, number: int) -> bytes | None:
        loop, (ours, theirs) = asyncio.get_running_loop(), socket.socketpair()
        with suppress(OSError), ours:  # a time-out, or a letterbox that is full
            with theirs:
                socket.send_fds(self.letterboxes[number].slot, [b"?"], [theirs.fileno()])
            ours.setblocking(False)
            answer = b""
            async with asyncio.timeout(ANSWER_SECONDS):
                while piece := await loop.sock_recv(ours, 2**16):
                    answer += piece
            return answer or None
        return None

    @contextmanager
    def answering(self, tasks: Tasks, answer: Callable[[], Awaitable[bytes]]) -> Iterator[None]:
        loop, own = asyncio.get_running_loop(), self.letterboxes[self.number : self.number + 1]

        async def reply(asker: socket.socket) -> None:
            with asker, suppress(OSError):  # it has given up
                asker.setblocking(False)
                await loop.sock_sendall(asker, await answer())

        def take(inside: socket.socket) -> None:
            for descriptor in socket.recv_fds(inside, 1, 1)[1]:
                asker = socket.socket(fileno=descriptor)
                asker.set_inheritable(False)
                tasks.spawn(reply(asker))

        for box in own:
            loop.add_reader(box.inside, take, box.inside)
        try:
            yield
        finally:
            for box in own:
                loop.remove_reader(box.inside)


ALONE = Siblings()
