"""The LangGraph development server. It keeps everything in memory."""

from benchmarks.peers.targets import Launch, Stream
from benchmarks.peers.targets._agent_protocol import NO_TRACING, AgentProtocol


class LangGraph(AgentProtocol):
    health_path = "/ok"

    def start(self) -> Launch:
        self.copy("graph.py", "langgraph/langgraph.json")
        options = (
            f"dev --host 127.0.0.1 --port {self.setup.port} --no-browser --no-reload"
            " --allow-blocking --n-jobs-per-worker 600 --server-log-level warning"
        )
        env = {
            **NO_TRACING,
            "LANGGRAPH_CLI_NO_ANALYTICS": "1",
            "LANGGRAPH_NO_VERSION_CHECK": "true",
            "LOG_LEVEL": "WARNING",
            "MODEL_URL": self.setup.model_url,
        }
        return Launch([str(self.install("langgraph") / "langgraph"), *options.split()], env)

    def watch(self, conversation: str, turn: str, cursor: str | None = None) -> Stream:
        return super().watch(conversation, turn, cursor or "-1")  # -1 replays from the start


TARGET = LangGraph
