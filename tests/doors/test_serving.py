"""What a service manager, a log collector and a client generator see."""

import json
import logging
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

from checkrein.app.logs import start_logging
from tests.support import upstreams
from tests.support.served import Served, bearer, tool_call
from tests.support.site import COMMAND, eventually, refused


@pytest.fixture
def site(sqlite_site):
    return sqlite_site


@pytest.mark.full
def test_sigterm_lets_a_running_change_finish_and_the_log_is_json_with_no_secret(site):
    upstreams.configure(site, notes=upstreams.notes(site))
    server, token = site.enter_context(Served(site, "--log-requests")), site.token("triage")
    code = site.app.sign_ins.new_link_code("operator")
    server.http.get(f"/sign-in?code={code}")
    server.http.get(f"/changes/{token}%0Aforged", headers=bearer(token))
    (stall := site.folder / "notes" / "slow.stall").touch()

    def has_stopped_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", server.http.base_url.port))

    with ThreadPoolExecutor() as pool:
        answer = pool.submit(server.call, token, "notes_put", name="slow", text="password=hunter2")
        try:
            eventually(lambda: "put slow" in upstreams.events(site), 120)
            server.process.terminate()
            eventually(has_stopped_listening)
        finally:
            stall.unlink()
        assert not answer.result().get("isError")
    assert (server.process.wait(120), site.changes()[0]["result"]) == (0, "done")
    assert [line["message"] for line in server.logged] == ["Serving", "Request", "Request", "Request", "Stopped"]
    assert {"by": "triage", "path": "/mcp", "status": 200}.items() <= server.logged[3].items()
    assert [secret for secret in (token, code, "hunter2") if secret in server.log] == []


def test_sigterm_ends_a_stdio_server_in_order(site):
    command = [*COMMAND, "mcp", "--agent", "triage"]
    with subprocess.Popen(
        command, env=site.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        print(json.dumps(tool_call("get_mute_rules")), file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["id"] == 1
        process.terminate()
        assert (process.wait(120), process.stderr.read()) == (0, "")


@pytest.mark.parametrize("form", ["json", "text"])
def test_a_logged_exception_is_one_line_without_its_text(form, capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    start_logging(form)
    logging.getLogger("checkrein.test").error("At postgresql://app:hunter2@db\nforged", exc_info=ValueError("Jane Roe"))
    [line] = capsys.readouterr().err.splitlines()
    assert ("ValueError" in line, "hunter2" in line, "Jane" in line) == (True, False, False)


def test_the_api_answers_as_its_description_says(site):
    change_id = site.create_mute()["change_id"]
    record_id = site.show({"change_id": change_id})["records"][0]["record_id"]
    with refused("too_broad"):
        site.call("create_mute_rule")
    document, admin = site.http().get("/openapi.json").json(), site.http("admin")
    bodies = {
        "set_switch": {"enabled": True},
        "rewind": {"run": "run-1", "dry_run": True},
        "receive_alerts": {"alerts": []},
    }
    statuses = set()

    def check(value, described):
        jsonschema.validate(
            value, described["content"]["application/json"]["schema"] | {"components": document["components"]}
        )

    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            if body := bodies.get(operation["operationId"]):
                check(body, operation["requestBody"])
            url = path.format(change_id=change_id, edit_id=change_id, record_id=record_id, tool="get_mute_rules")
            answer = admin.request(method, url, json=body)
            check(answer.json(), operation["responses"]["200" if answer.is_success else "default"])
            assert (site.http().request(method, url, json=body).status_code == 401) == bool(operation["security"])
            statuses.add(answer.status_code)
    assert statuses == {200, 400, 404, 409}
