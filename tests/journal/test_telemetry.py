"""The real OTLP exporters, against a collector that only keeps what it is sent."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from checkrein.telemetry.exporting import exporting
from tests.support.site import ADMIN, eventually, refused

TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
URL = "postgres://app:c0rrect-h0rse@db1/shop"


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        body, kept = self.rfile.read(int(self.headers["Content-Length"])), self.server
        if kept.status == 200 and self.path == "/v1/logs":
            groups = ExportLogsServiceRequest.FromString(body).resource_logs
            kept.logs += [one for group in groups for scope in group.scope_logs for one in scope.log_records]
        elif kept.status == 200:
            groups = ExportTraceServiceRequest.FromString(body).resource_spans
            kept.spans += [one for group in groups for scope in group.scope_spans for one in scope.spans]
        self.send_response(kept.status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def collector(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as server:
        server.status, server.logs, server.spans = 200, [], []
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "50")
        monkeypatch.setenv("NO_PROXY", "*")
        yield server
        server.shutdown()


def attributes(span):
    return {one.key: one.value.string_value for one in span.attributes}


@pytest.mark.full
@pytest.mark.parametrize("carrier", ["header", "_meta"])
def test_a_call_joins_its_callers_trace_and_no_secret_leaves(collector, sqlite_site, carrier):
    agent, parent = sqlite_site.http("agent"), {"traceparent": f"00-{TRACE}-{PARENT}-01"}
    headers = {"Accept": "application/json, text/event-stream"} | (parent if carrier == "header" else {})
    for fields in ({"server_name": "db1", "reason": URL}, {"server_name": "db1", "expires_at_utc": URL}):
        params = {"name": "create_mute_rule", "arguments": fields | {"evidence": URL}}
        params |= {"_meta": parent} if carrier == "_meta" else {}
        agent.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}, headers=headers)
    eventually(lambda: len(collector.spans) == 2 and len(collector.logs) == 3)
    made, turned_down = collector.spans
    assert {(span.trace_id.hex(), span.parent_span_id.hex()) for span in collector.spans} == {(TRACE, PARENT)}
    assert attributes(made).items() >= {"checkrein.change_id": "2", "gen_ai.agent.name": "the-agent"}.items()
    assert attributes(turned_down)["error.type"] == "invalid"
    assert (collector.logs[0].event_name, collector.logs[0].span_id) == ("checkrein.action_called", made.span_id)
    assert "c0rrect" not in str([collector.logs, collector.spans])


def test_each_entry_is_sent_once_across_servers_outages_and_restarts(collector, site):
    parts = site.app.store, site.app.ledger.journal
    with exporting(*parts) as [one], exporting(*parts) as [other]:
        site.create_mute()
        one()
        other()
        site.app.switch.set(ADMIN, enabled=False)
        collector.status = 400
        with refused("unavailable", "sent again"):
            other()
    collector.status = 200
    with exporting(*parts) as [restarted]:
        restarted()
    assert [json.loads(log.body.string_value)["hash"] for log in collector.logs] == [
        entry["hash"] for entry in site.app.export()
    ]


@pytest.mark.parametrize(
    ("name", "value"),
    [("OTEL_SDK_DISABLED", "true"), ("OTEL_LOGS_EXPORTER", "none"), ("OTEL_EXPORTER_OTLP_PROTOCOL", "unheard-of")],
)
def test_the_standard_variables_can_turn_it_off(collector, sqlite_site, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with exporting(sqlite_site.app.store, sqlite_site.app.ledger.journal) as shippers:
        assert shippers == []


def test_another_collector_takes_nothing_away_from_the_first(collector, sqlite_site, monkeypatch):
    parts = sqlite_site.app.store, sqlite_site.app.ledger.journal
    with exporting(*parts) as [first]:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://localhost:{collector.server_port}")
        with exporting(*parts) as [second]:
            sqlite_site.app.switch.set(ADMIN, enabled=False)
            second()
        first()
    assert len(collector.logs) == 2


@pytest.mark.parametrize(
    ("name", "value", "shipping"), [("OTEL_BSP_MAX_QUEUE_SIZE", "100", 1), ("OTEL_ATTRIBUTE_COUNT_LIMIT", "many", 0)]
)
def test_a_variable_that_the_sdk_rejects_doesnt_stop_the_gate(
    collector, sqlite_site, monkeypatch, caplog, name, value, shipping
):
    monkeypatch.setenv(name, value)
    with exporting(sqlite_site.app.store, sqlite_site.app.ledger.journal) as shippers:
        assert (sqlite_site.create_mute()["status"], len(shippers)) == ("created", shipping)
    assert "No traces are exported" in caplog.text
