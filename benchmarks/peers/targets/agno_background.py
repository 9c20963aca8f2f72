"""Agno AgentOS with background runs: they outlive the request, with events held in memory."""

from benchmarks.peers.targets import Stream
from benchmarks.peers.targets.agno import Agno


class AgnoBackground(Agno):
    background = True

    def watch(self, conversation: str, turn: str, cursor: str | None = None) -> Stream:
        form = {"session_id": conversation} | ({"last_event_index": cursor} if cursor else {})
        return self.read(self.events("POST", f"/agents/chat/runs/{turn}/resume", data=form))


TARGET = AgnoBackground
