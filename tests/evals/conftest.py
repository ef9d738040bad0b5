import json
import shlex
from pathlib import Path

import pytest
import tomli_w
from click.testing import CliRunner

from checkrein.cli.main import main

DIFF = "--- a/app.py\n+++ b/app.py\n@@ -9,2 +9,4 @@\n total = sum(cart)\n+ratio = total / count\n+log(ratio)\n done()"
FINDING = {"id": "zero", "path": "app.py", "line": 10, "severity": "blocking", "message": "It divides by zero."}
DEFECT = {"key": "zero", "path": "app.py", "lineStart": 10, "lineEnd": 10, "mechanism": ["divi\\w+ by zero"]}


class Lab:
    """A corpus and some arms, in the working folder."""

    finding, defect = FINDING, DEFECT

    def case(self, id_="one", **fields):
        expected = {"verdict": "REQUEST_CHANGES", "mustCatch": ["zero"]}
        case = {"id": id_, "tags": [], "diff": DIFF, "findings": [{"finding": FINDING}], "expected": expected}
        (path := Path("corpus", f"{id_}.json")).parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(case | {"live": {"mustCatchSpecs": [DEFECT]}} | fields))
        return path

    def cases(self, count):
        for number in range(count):
            self.case(f"case-{number}")

    def arm(self, name, findings=None, before="", **settings):
        command = {} if findings is None else {"command": f"{before}printf %s {shlex.quote(json.dumps(findings))}"}
        Path(f"{name}.toml").write_text(tomli_w.dumps(command | settings))
        return f"{name}.toml"

    def cli(self, *arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def eval(self, *arguments, status=0):
        return json.loads(self.cli("eval", *arguments, "--json", status=status).stdout)

    def ab(self, *arguments, status=0):
        return self.eval("ab", "corpus", *arguments, status=status)


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Lab()
