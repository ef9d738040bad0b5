"""What a service manager, a log collector and a client generator see."""

import json
import logging
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

from checkrein.app.logs import start_logging
from checkrein.store.exclusive import Busy
from tests.support import upstreams
from tests.support.served import Served, bearer, tool_call
from tests.support.site import COMMAND, Site, eventually, refused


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


STALLING_TARGET = """
import time
from pathlib import Path
from pydantic import BaseModel
from checkrein import FunctionTarget

FLAGS, STALL = {}, Path(__file__).with_name("stall")

class Flag(BaseModel):
    enabled: bool

def read(name: str) -> Flag | None:
    return FLAGS.get(name)

def write(name: str, flag: Flag | None) -> None:
    FLAGS[name] = flag
    STALL.touch()
    while STALL.exists():
        time.sleep(0.05)

flags = FunctionTarget("flags", read, write)

@flags.change
def enable(name: str) -> Flag:
    "Turn a flag on."
    return Flag(enabled=True)
"""


@pytest.fixture
def on_postgresql(postgresql, tmp_path):
    with postgresql.database() as url, Site(url, tmp_path) as site:
        yield site


def test_a_write_that_outlasts_its_request_keeps_its_lock_through_sigterm(on_postgresql, monkeypatch):
    site = on_postgresql
    monkeypatch.setenv("PYTHONPATH", str(site.folder), prepend=":")
    token, stall = site.token("triage"), site.folder / "stall"
    (site.folder / "flags.py").write_text(STALLING_TARGET)
    site.locations.config.write_text('[targets.flags]\nfactory = "flags:flags"\n')
    server = site.enter_context(Served(site))
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(server.call, token, "enable", name="a", evidence="It is ready.")
        try:
            eventually(stall.exists, 120)
            server.process.terminate()
            assert answer.exception()  # After its ten seconds.
            with pytest.raises(Busy), site.app.store.exclusive(["target flags"], 2):
                pass
        finally:
            stall.unlink()
    assert (server.process.wait(120), site.sql("SELECT result FROM changes")) == (0, [("done",)])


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
