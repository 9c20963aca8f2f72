"""Agno AgentOS with its durable queue in Postgres and its event stream in Redis."""

from benchmarks.peers.targets.agno_background import AgnoBackground


class AgnoDurable(AgnoBackground):
    durable = True


TARGET = AgnoDurable
