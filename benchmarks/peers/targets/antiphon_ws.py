"""Antiphon with its streams over graphql-transport-ws, one socket per subscription."""

from collections.abc import AsyncGenerator
from typing import Any

import aiohttp

from benchmarks.peers.targets import Failure
from benchmarks.peers.targets.antiphon import Antiphon, Json, only_field


class AntiphonWebSocket(Antiphon):
    async def subscribe(self, query: str, **variables: Any) -> AsyncGenerator[Json, None]:
        url = f"{self.url}/graphql"
        async with self.http.ws_connect(url, protocols=["graphql-transport-ws"]) as socket:
            await socket.send_json({"type": "connection_init", "payload": self.headers})
            async for frame in socket:
                if frame.type is not aiohttp.WSMsgType.TEXT:
                    break
                message = frame.json()
                match message["type"]:
                    case "connection_ack":
                        payload = {"query": query, "variables": variables}
                        await socket.send_json({"type": "subscribe", "id": "1", "payload": payload})
                    case "ping":
                        await socket.send_json({"type": "pong"})
                    case "next":
                        yield only_field(message["payload"])
                    case "error":
                        raise Failure(str(message["payload"])[:200])
                    case "complete":
                        return
            raise Failure(f"the socket closed with code {socket.close_code}")


TARGET = AntiphonWebSocket
