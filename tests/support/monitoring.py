"""Reading a server's metrics, and a receiver of its traces."""

from dataclasses import dataclass

from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.client import eventually


class Metrics:
    def __init__(self, text):
        self.text, self.families = text, list(text_string_to_metric_families(text))
        self.samples = [sample for family in self.families for sample in family.samples]

    def each(self, name, **labels):
        named = [sample for sample in self.samples if sample.name == name]
        return [sample.value for sample in named if labels.items() <= sample.labels.items()]

    def __call__(self, name, **labels):
        """The sum of the series that have these labels."""
        found = self.each(name, **labels)
        assert found, f"There is no {name} with {labels}"
        return sum(found)


async def scrape(client):
    address = f"{client.url}/metrics"
    async with client.http.get(address, headers=client.headers, raise_for_status=True) as response:
        return Metrics(await response.text())


async def scrape_until(client, holds):
    async def look():
        return holds(metrics := await scrape(client)) and metrics

    return await eventually(look)


async def status_of(client, path):
    async with client.http.get(client.url + path, headers=client.headers) as response:
        return response.status


@dataclass
class Span:
    name: str
    trace: str
    id: str
    parent: str
    failed: bool
    attributes: dict


def _value(value):
    held = getattr(value, value.WhichOneof("value"))
    return [*map(_value, held.values)] if value.HasField("array_value") else held


class Collector:
    """Takes OTLP over HTTP, and answers with `status`."""

    def __init__(self):
        self.spans, self.services, self.received, self.status = [], set(), b"", 200

    async def __aenter__(self):
        app = web.Application(client_max_size=2**24)
        app.add_routes([web.post("/v1/traces", self._handle)])
        self._runner = web.AppRunner(app, shutdown_timeout=0.01, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.env = {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "OTEL_BSP_SCHEDULE_DELAY": "20"}
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def named(self, name, count=1):
        async def arrived():
            found = [span for span in self.spans if span.name == name]
            return len(found) >= count and found

        return await eventually(arrived)

    async def _handle(self, request):
        self.received += (body := await request.read())
        for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
            about = {each.key: _value(each.value) for each in batch.resource.attributes}
            self.services.add(about["service.name"])
            for span in (span for scope in batch.scope_spans for span in scope.spans):
                ids = span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex()
                attributes = {each.key: _value(each.value) for each in span.attributes}
                self.spans.append(Span(span.name, *ids, span.status.code == 2, attributes))
        return web.Response(status=self.status, content_type="application/x-protobuf")
