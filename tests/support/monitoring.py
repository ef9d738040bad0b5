"""A real Prometheus and Alertmanager on loopback, and a server that is both their pager and a scrape target."""

import json
import shutil
import subprocess
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2
import pytest
import tomli_w
import yaml

from tests.support.postgres import free_port
from tests.support.site import eventually

EXAMPLES = Path(__file__).parents[2] / "examples" / "prometheus"


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(
        f"{names[0]} isn't installed (on Debian: apt install prometheus prometheus-alertmanager)"
    )


def promtool(*arguments):
    return subprocess.run([program("promtool"), *map(str, arguments)], capture_output=True, text=True)


def later(**span):
    return (datetime.now(UTC) + timedelta(**span)).isoformat()


def connect(site, more="", **alerting):
    """Configure the site, and return what makes one pass for a kind."""
    site.configure(more + tomli_w.dumps({"alerting": alerting}))
    plugin = site.app.plugins["alerting"]
    return lambda kind="mute": plugin.reconciler(kind).reconcile()


class Process:
    ready_path = "-/ready"

    def __init__(self, folder, prefix="", **client):
        self.folder, self.port, self.prefix = folder, free_port(), prefix
        folder.mkdir(exist_ok=True)
        self.url = f"{'https' if 'verify' in client else 'http'}://127.0.0.1:{self.port}{prefix}"
        self.http = httpx2.Client(base_url=self.url, trust_env=False, timeout=30, **client)
        self.flags = [f"--web.listen-address=127.0.0.1:{self.port}", f"--web.route-prefix={prefix or '/'}"]

    def __enter__(self):
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen([*self.command, *self.flags], cwd=self.folder, stdout=log, stderr=log)
        eventually(self._is_ready)
        return self

    def __exit__(self, *_):
        self.kill()
        self.http.close()

    start = __enter__

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def kill(self):
        self._process.kill()
        self._process.wait()

    def counted(self, metric, *containing):
        lines = [line for line in self.http.get("metrics").text.splitlines() if line.startswith(metric)]
        return sum(float(line.split()[-1]) for line in lines if all(part in line for part in containing))

    def _is_ready(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        with suppress(httpx2.TransportError):
            return self.http.get(self.ready_path).is_success


class Alertmanager(Process):
    def __init__(self, folder, pager=None, **options):
        super().__init__(folder, **options)
        self.command = [program("prometheus-alertmanager", "alertmanager"), "--config.file=config.yml"]
        self.flags += ["--storage.path=data", "--cluster.listen-address="]
        often = {"group_wait": "100ms", "group_interval": "200ms", "repeat_interval": "200ms"}
        hooks = [{"url": pager.url, "send_resolved": False}] if pager else []
        config = {
            "route": {"receiver": "pager", "group_by": ["..."], **(often if pager else {})},
            "receivers": [{"name": "pager", "webhook_configs": hooks}],
        }
        (folder / "config.yml").write_text(yaml.dump(config))

    def fire(self, *label_sets, **fields):
        alerts = [{"labels": labels, "endsAt": later(hours=1)} | fields for labels in label_sets]
        self.http.post("api/v2/alerts", json=alerts).raise_for_status()

    def alerts(self, **query):
        return self.http.get("api/v2/alerts", params=query).json()

    def silences(self):
        """Those that are alive."""
        return [one for one in self.http.get("api/v2/silences").json() if one["status"]["state"] != "expired"]

    def save(self, silence):
        return self.http.post("api/v2/silences", json=silence).raise_for_status().json()["silenceID"]

    def expire(self, silence):
        self.http.delete(f"api/v2/silence/{silence['id']}").raise_for_status()


class Prometheus(Process):
    def __init__(self, folder, alertmanager=None, targets=(), token=None, rule_files=(), **options):
        super().__init__(folder, **options)
        self.rule_file = folder / "checkrein.rules.yml"
        self.command = [program("prometheus"), "--config.file=config.yml", "--storage.tsdb.path=data"]
        self.flags += ["--web.enable-lifecycle", "--rules.alert.resend-delay=1s"]
        scrape = {"job_name": "all", "honor_labels": True, "static_configs": [{"targets": list(targets)}]}
        managers = [{"static_configs": [{"targets": [f"127.0.0.1:{alertmanager.port}"]}]}] if alertmanager else []
        config = {
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
            "rule_files": [self.rule_file.name, *map(str, rule_files)],
            "alerting": {"alertmanagers": managers},
            "scrape_configs": [scrape | ({"authorization": {"credentials": token}} if token else {})],
        }
        (folder / "config.yml").write_text(yaml.dump(config))

    def rules(self):
        groups = self.http.get("api/v1/rules").json()["data"]["groups"]
        return {rule["name"]: rule for group in groups for rule in group["rules"]}

    def query(self, expr):
        return self.http.get("api/v1/query", params={"query": expr}).json()["data"]["result"]

    def reloads(self):
        return self.counted("prometheus_http_requests_total", 'handler="/-/reload"')


class Pager(ThreadingHTTPServer):
    def __init__(self, samples=""):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.samples, self.pages = samples, []
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.address}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def paging(self):
        """The names of the alerts that are paged while the heartbeat is, four times over."""
        start = len(self.pages)
        eventually(lambda: self.pages[start:].count("Heartbeat") >= 4, 60)
        return set(self.pages[start:]) - {"Heartbeat"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(self.server.samples.encode())

    def do_POST(self):
        for alert in json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"]:
            self.server.pages.append(" ".join(filter(None, map(alert["labels"].get, ("alertname", "server")))))
        self._answer(b"")

    def _answer(self, body):
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
