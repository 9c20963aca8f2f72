"""A bare relay: decode each model chunk, encode it again, write it to every listener."""

import asyncio
import json
import re
import sys

import uvloop

PORT, MODEL_PORT = map(int, sys.argv[1:])
HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n"
listeners: dict[bytes, list[asyncio.StreamWriter]] = {}


async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    head = await reader.readuntil(b"\r\n\r\n")
    path, _, conversation = head.split()[1].partition(b"?")
    writer.write(HEAD)
    if path == b"/watch" and conversation in listeners:
        listeners[conversation].append(writer)
        return
    if not (length := re.search(rb"content-length: (\d+)", head.lower())):
        writer.close()
        return
    listeners[conversation] = [writer]
    chunks, model = await asyncio.open_connection("127.0.0.1", MODEL_PORT)
    model.write(head + await reader.readexactly(int(length[1])))
    while (line := await chunks.readline()) not in (b"", b"data: [DONE]\n"):
        if line.startswith(b"data: {"):
            frame = f"data: {json.dumps(json.loads(line[6:]))}\n\n".encode()
            for listener in listeners[conversation]:
                if not listener.is_closing():
                    listener.write(frame)
    for stream in (model, *listeners.pop(conversation)):
        stream.close()


async def serve() -> None:
    server = await asyncio.start_server(handle, "127.0.0.1", PORT, backlog=4096)
    await server.serve_forever()


uvloop.run(serve())
