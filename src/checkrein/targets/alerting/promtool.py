"""Has Prometheus's own `promtool` judge a rule."""

import re
import subprocess
import tempfile
from functools import lru_cache
from pathlib import Path

from checkrein.errors import BadInput, Unavailable
from checkrein.journal.records import Json
from checkrein.redaction import mask
from checkrein.text import shortened

# It runs under the store's lock, for which the switch waits.
_TIMEOUT_SECONDS = 3
_BEFORE_THE_REASON = re.compile(r'^.*?group "g", rule \d+, "Rule": ', re.DOTALL)


def check_with_promtool(program: str, definition: Json) -> None:
    rule = {"alert": "Rule"} | {name: part for name, part in definition.items() if part}
    import yaml  # Slow to import, and most commands never need it.

    if problem := _problem(program, yaml.safe_dump({"groups": [{"name": "g", "rules": [rule]}]}, default_style='"')):
        raise BadInput(f"definition: promtool refuses it: {problem}.")


@lru_cache(maxsize=64)  # A call that waits for a person is planned more than once.
def _problem(program: str, rule_file: str) -> str | None:
    try:
        with tempfile.TemporaryDirectory(prefix="checkrein-") as folder:
            Path(folder, "rule.yml").write_text(rule_file, encoding="ascii")
            done = subprocess.run(
                [program, "check", "rules", "rule.yml"],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIMEOUT_SECONDS,
                check=False,
            )
    except subprocess.TimeoutExpired:
        raise Unavailable(f"promtool didn't judge the rule within {_TIMEOUT_SECONDS} seconds.") from None
    except OSError as error:
        raise Unavailable(f"alerting.promtool names {program}, which can't be run: {error.strerror}.") from None
    if done.returncode == 0:
        return None
    if "FAILED" not in done.stderr:
        raise Unavailable(f"{program} ended with the status {done.returncode}, without judging the rule.")
    reason = _BEFORE_THE_REASON.sub("", done.stderr, count=1).strip().splitlines()[0]
    return shortened(mask(reason), 500).removesuffix(".")
