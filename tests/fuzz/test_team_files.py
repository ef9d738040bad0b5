"""What a team writes by hand: the configuration, and the cases of a corpus. Nothing that they name is opened or run."""

import json
import tomllib
from contextlib import suppress
from pathlib import Path

import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from checkrein.app.config import load_config
from checkrein.errors import BadInput
from checkrein.evals.corpus import corpus_digest, read_case
from checkrein.evals.replay import junit_xml, replay
from tests.docs.pages import blocks
from tests.docs.test_examples import OTHER_TOML
from tests.fuzz.fuzzing import altered, fuzz, promptly, values

_IN_THE_MANUAL = [tomllib.loads(block.text) for block in blocks("toml") if block.page.name not in OTHER_TOML]
CONFIGS = [config for config in _IN_THE_MANUAL if "targets" not in config]  # Such a section names code to import.
TEXTS = st.sampled_from(["*", "[", "(", "${", "${A}", "~nobody-here/a", "http://[", "a://b:c", "sqlite:///", "a" * 300])
CASES = [json.loads(path.read_text()) for path in sorted(Path(__file__).parents[2].glob("examples/replay/*.json"))]


@fuzz
@given(altered(st.sampled_from(CONFIGS), values(["url", "tool", "decision", "command", "path"], TEXTS)))
def test_any_configuration_is_refused_by_name_or_gives_a_policy(tmp_path, document):
    try:
        (path := tmp_path / "checkrein.toml").write_text(tomli_w.dumps(document), errors="backslashreplace")
    except TypeError:
        return  # TOML has no null.
    with promptly():
        try:
            config = load_config(path)
        except BadInput as refusal:
            assert refusal.message.startswith(f"Configuration {path}: ")
        else:
            config.build_policy()
            assert [rule.decision for rule in config.policy] == [one["decision"] for one in document.get("policy", ())]


@fuzz
@given(altered(st.sampled_from(CASES), values(["id", "path", "line", "key", "verdict", "finding"], TEXTS)))
def test_any_case_is_refused_or_replayed_and_passes_only_with_its_verdict(tmp_path, document):
    (path := tmp_path / "fuzzed.json").write_text(json.dumps(document))
    stored = None
    with promptly():
        with suppress(BadInput):
            stored = read_case(path)
        if stored:
            result = replay(stored, "content")
            json.dumps([result.as_json(), corpus_digest([stored]), len(junit_xml([result], "content"))])
            assert result.status != "passed" or result.report.verdict == stored.case.expected.verdict
