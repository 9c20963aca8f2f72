"""Aegra in its production mode: Postgres, with Redis as job queue and event broker."""

from benchmarks.peers.targets import Launch
from benchmarks.peers.targets._agent_protocol import NO_TRACING, AgentProtocol


class Aegra(AgentProtocol):
    def start(self) -> Launch:
        self.copy("graph.py", "aegra/aegra.json")
        port = str(self.setup.port)
        # What `aegra serve` runs, without its parent process and access log.
        argv = [str(self.install("aegra") / "uvicorn"), "aegra_api.main:app", "--no-access-log"]
        env = {
            **NO_TRACING,
            "OTEL_TARGETS": "",
            "HOST": "127.0.0.1",
            "PORT": port,
            "ENV_MODE": "PRODUCTION",
            "LOG_LEVEL": "WARNING",
            "MODEL_URL": self.setup.model_url,
            "DATABASE_URL": self.setup.postgres_url,
            "REDIS_URL": self.setup.redis_url,
            "REDIS_BROKER_ENABLED": "true",
            "REDIS_MAX_CONNECTIONS": "2000",  # default 250
            "N_JOBS_PER_WORKER": "200",  # default 10, times 3 worker loops
            "SQLALCHEMY_POOL_SIZE": "100",  # default 10, past which it reconnects for each use
            "SQLALCHEMY_MAX_OVERFLOW": "200",  # default 20
            "LANGGRAPH_MAX_POOL_SIZE": "50",  # default 20
        }
        return Launch([*argv, "--host", "127.0.0.1", "--port", port], env)


TARGET = Aegra
