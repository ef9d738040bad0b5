"""Reaching the services: addresses, credentials and certificates."""

import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme
import yaml

from tests.support.monitoring import Alertmanager, connect
from tests.support.site import refused

# The bcrypt hash of "s3cret-word".
HASH = "$2b$04$abcdefghijklmnopqrstuuzQDw2v3CQSMowG.sq3X.nH1lfmlmQMW"


@pytest.mark.full
def test_basic_credentials_a_private_ca_and_a_path_prefix(sqlite_site, monkeypatch):
    folder, authority = sqlite_site.folder, trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    tls = dict.fromkeys(("cert_file", "key_file"), str(folder / "server.pem"))
    (folder / "web.yml").write_text(yaml.dump({"tls_server_config": tls, "basic_auth_users": {"gate": HASH}}))
    verify = ssl.create_default_context(cafile=folder / "ca.pem")
    alertmanager = Alertmanager(folder / "am", prefix="/am", verify=verify, auth=("gate", "s3cret-word"))
    alertmanager.flags.append(f"--web.config.file={folder / 'web.yml'}")
    monkeypatch.setenv("AM_PASSWORD", "s3cret-word")
    mute = sqlite_site.create_mute()
    right = {"url": alertmanager.url, "username": "gate", "password": "$AM_PASSWORD", "ca_file": "ca.pem"}
    with alertmanager:
        for service, said in (
            ({name: right[name] for name in right.keys() - {"ca_file"}}, "CERTIFICATE_VERIFY_FAILED"),
            (right | {"ca_file": "missing.pem"}, "missing.pem, can't be used"),
            (right | {"password": "wrong-word"}, "answered 401"),
            (right | {"password": "$UNSET"}, "UNSET"),
            (right | {"url": alertmanager.url.removesuffix("/am")}, "answered 404"),
            (right, "It has reached Alertmanager."),
        ):
            connect(sqlite_site, alertmanager=service)()
            assert said in sqlite_site.show(mute)["effect"]["message"]
        assert len(alertmanager.silences()) == 1
    assert "s3cret-word" not in sqlite_site.dump()


def test_a_bearer_token_is_sent_and_an_answer_from_something_else_is_named(sqlite_site):
    heard = []

    class SignInPage(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append((self.path, self.headers["Authorization"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"<html>Sign in")

    with HTTPServer(("127.0.0.1", 0), SignInPage) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        service = {"url": f"http://127.0.0.1:{server.server_port}/am/", "bearer_token": "abc"}
        mute = sqlite_site.create_mute()
        connect(sqlite_site, alertmanager=service)()
    assert heard == [("/am/api/v2/silences", "Bearer abc")]
    assert "isn't Alertmanager's" in sqlite_site.show(mute)["effect"]["message"]


def test_an_alertmanager_with_no_negative_matchers_gets_no_silence(sqlite_site):
    class Old(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"versionInfo": {"version": "0.21.0"}}' if "status" in self.path else b"[]")

    with HTTPServer(("127.0.0.1", 0), Old) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        mute = sqlite_site.create_mute()
        connect(sqlite_site, alertmanager=f"http://127.0.0.1:{server.server_port}")()
        server.shutdown()
    assert "need 0.22 or later" in sqlite_site.show(mute)["effect"]["message"]


@pytest.mark.parametrize(
    ("alerting", "said"),
    [
        ({"alertmanager": "localhost:9093"}, "alerting.alertmanager.url: must be an address"),
        ({"prometheus": {"url": "http://localhost", "username": "a"}}, "go together"),
        ({"rule_file": ""}, "alerting.rule_file"),
        ({"protected_labels": {"severity": ""}}, "alerting.protected_labels.severity"),
    ],
)
def test_a_mistake_in_the_configuration_is_named(sqlite_site, alerting, said):
    with refused("invalid", said):
        connect(sqlite_site, **alerting)
