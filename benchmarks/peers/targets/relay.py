"""The floor for a Python server: servers/relay.py, which stores nothing and has no framework."""

import sys
from urllib.parse import urlsplit

from benchmarks.peers.targets import PEERS, Launch, Stream
from benchmarks.peers.targets.direct import Direct


class Relay(Direct):
    def start(self) -> Launch:
        ports = self.setup.port, urlsplit(self.setup.model_url).port
        return Launch([sys.executable, str(PEERS / "relay.py"), *map(str, ports)], {})

    def watch(self, conversation: str, turn: str, cursor: str | None = None) -> Stream:
        return self.read(turn, self.events("GET", f"/watch?{conversation}"))


TARGET = Relay
