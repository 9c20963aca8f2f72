"""Uploading and downloading, sample files, and a local S3 server."""

import io
import logging
import random
from contextlib import contextmanager
from urllib.request import ProxyHandler, Request, build_opener

from PIL import Image

from tests.support.client import ApiError

FILE = "id name mediaType kind size note textPreview url uploader { name }"
PARTS = "messages(last: 100) { nodes { parts { ... on FilePart { name file { id url } } } } }"


async def upload(client, name, content, **options):
    """`content` is text, bytes, or an async generator, which is sent with no Content-Length."""
    data = content.encode() if isinstance(content, str) else content
    data = io.BytesIO(data) if isinstance(data, bytes) else data
    options = {"headers": client.headers, "params": {"name": name}} | options
    async with client.http.post(f"{client.url}/files", data=data, **options) as response:
        answer = await response.json(content_type=None)
    if response.status != 201:
        answer["errors"][0]["extensions"]["status"] = response.status
        raise ApiError(answer["errors"])
    return answer


async def attach(client, *files, text="", **input):
    """Uploads each (name, content), sends them in one message, and returns the ended turn."""
    ids = [(await upload(client, *file))["id"] for file in files]
    return await client.ask(text, fileIds=ids, **input) | {"fileIds": ids}


async def fetch(http, url, **headers):
    async with http.get(url, headers=headers) as response:
        return response.status, await response.read(), response.headers


async def download(client, file_id, **headers):
    return await fetch(client.http, f"{client.url}/files/{file_id}", **client.headers, **headers)


async def file_node(client, file_id):
    return await client.query(
        f"query($id: ID!) {{ node(id: $id) {{ ... on File {{ {FILE} }} }} }}", id=file_id
    )


async def file_parts(client, session_id):
    nodes = (await client.session(session_id, PARTS))["messages"]["nodes"]
    return [part for message in nodes for part in message["parts"] if part]


def png(width=40, height=30, seed=0):
    """Of noise, so that it takes three bytes a pixel."""
    pixels = random.Random(seed).randbytes(3 * width * height)
    saved = io.BytesIO()
    Image.frombytes("RGB", (width, height), pixels).save(saved, "PNG", compress_level=0)
    return saved.getvalue()


@contextmanager
def s3_server(bucket):
    """Yields the variables that point at it. With credentials given, none are looked for."""
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        url = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        build_opener(ProxyHandler({})).open(Request(f"{url}/{bucket}", method="PUT")).close()
        yield {
            "AWS_ENDPOINT_URL": url,
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "test-id",
            "AWS_SECRET_ACCESS_KEY": "test-secret",
        }
    finally:
        server.stop()
