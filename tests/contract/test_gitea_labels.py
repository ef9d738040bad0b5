"""The example of a REST API, against a real Gitea."""

import pytest

import checkrein
from tests.contract.subjects import EXAMPLE
from tests.support import gitea
from tests.support.repository import Repository
from tests.support.site import refused

pytestmark = pytest.mark.full


def test_labels_are_changed_and_rewound(tmp_path, monkeypatch):
    base, example = Repository(tmp_path / "shop"), EXAMPLE.with_name("gitea_labels")
    base.commit({"app.py": ""})
    monkeypatch.syspath_prepend(example)
    with gitea.running(base) as server:
        monkeypatch.setenv("GITEA_TOKEN", server.tokens["author"])
        monkeypatch.setenv("GITEA_URL", server.url)
        monkeypatch.setenv("GITEA_REPOSITORY", gitea.REPOSITORY)
        labels = f"repos/{gitea.REPOSITORY}/labels"
        old = server.api("POST", labels, {"name": "old", "color": "00ff00", "description": "Kept."})

        def present():
            return [(label["name"], label["color"], label["description"]) for label in server.api("GET", labels)]

        with checkrein.open(config=example / "checkrein.toml") as client:
            agent, operator = client.agent("triage", run="tidy"), client.operator("operator")

            def do(tool, **arguments):
                return agent.write(tool, arguments, evidence="Asked to.")

            made = do("create_label", name="bug", color="#EE0701")
            do("rename_label", id=old["id"], name="older")
            do("delete_label", id=old["id"])
            with refused("invalid", "Gitea answered 422"):
                do("create_label", name="x", color="nonsense")
            assert present() == [("bug", "ee0701", "")]
            assert operator.rewind(run="tidy").undone == 3
            assert present() == [("old", "00ff00", "Kept.")]

            operator.redo(made.change_id)
            [bug] = [label["id"] for label in agent.call("list_labels")["result"] if label["name"] == "bug"]
            server.api("POST", f"repos/{gitea.REPOSITORY}/issues", {"title": "Crash", "labels": [bug]})
            with refused("invalid", "is on an issue"):
                operator.undo(made.change_id)
