"""What a server loads decides how soon it starts, and how much memory it holds."""

import re

from tests.support.servers import Process, process_environment

ON_DEMAND = """
PIL alembic cryptography.x509 genai_prices greenlet html_to_markdown httpx2 jsonschema jwt
markdown_it mcp obstore opentelemetry prometheus_client pygments pypdfium2
python_calamine redis rich slack_sdk yaml
"""


async def test_a_plain_turn_loads_no_library_of_another_feature(
    http, tmp_path, database_url, model
):
    environment = process_environment(database_url, model) | {"PYTHONVERBOSE": "1"}
    server = Process(http, tmp_path, environment)
    try:
        await server.start()
        sent = await server.owner.send("Hi")
        await server.owner.at_rest(sent["session"]["id"])
    finally:
        await server.end()

    loaded = set(re.findall(r"^import '([\w.]+)'", server.log.read_text(), re.MULTILINE))
    assert model.requests and "aiohttp" in loaded
    assert loaded & set(ON_DEMAND.split()) == set()
