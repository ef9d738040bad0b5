import pytest

from tests.support.changes import Change, filler

CODE = """
 def load(path):
     handle = open(path)
     legacy_table = parse_table(handle)
+    timeout_ms = settings.get("timeout")
+    result = fetch(
+        legacy_table, timeout_ms)
     if result is None:
         return None
     audit_log.append(result)
     return result
"""
REMOVAL = """
 def save(record):
     prepare(record)
-    require_permission(record.owner)
     database.write(record)
+    if record.is_draft:
+        return None
     return record
"""


@pytest.fixture
def change(tmp_path):
    """`load` is lines 41 to 50, with 44 to 46 added. `save` is 81 to 86, with old line 80 removed."""
    return Change(tmp_path, filler(1, 40) + CODE + filler(51, 80) + REMOVAL + filler(87, 120))


@pytest.mark.parametrize("line", [43, 45, 47, 9, 4, 118, 5000])
def test_a_quote_finds_its_line_from_any_number(change, line):
    assert change.place(line, quote='timeout_ms = settings.get("timeout")') == ("quote", 44)


@pytest.mark.parametrize(
    ("quote", "line"),
    [
        ('\ttimeout_ms=settings.get( "timeout" )\r\n', 44),
        ('+    timeout_ms = settings.get("timeout")', 44),
        ('44 | +    timeout_ms = settings.get("timeout")', 44),
        ("`settings.get`", 44),
        ("```python\ntimeout_ms = settings.get(...)\n```", 44),
        ("result = fetch(legacy_table, timeout_ms)", 45),
        ("legacy_table = parse_table(handle)\ntimeout_ms = settings", 44),
        ("+    if record.is_draft:\n+        return None", 84),
        ("require_permission(record.owner)", -80),
        ("-    require_permission(record.owner)", -80),
        ("prepare(record)\nrequire_permission(record.owner)", -80),
    ],
)
def test_quotes_as_models_write_them(change, quote, line):
    assert change.place(20, quote=quote) == ("quote", line)


@pytest.mark.parametrize("line", [43, 44, 45])
@pytest.mark.parametrize("evidence", [{"quote": "parse_table(handle)"}, {"message": "`parse_table` never closes it."}])
def test_untouched_code_is_not_posted_beside_a_change_or_on_its_number(change, line, evidence):
    assert change.place(line, **evidence)[1] is None


def test_the_whole_file_is_searched_not_only_the_diff(change):
    assert change.place(44, quote="step_110()") == ("untouched", None)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (48, ("untouched", None)),
        (85, ("traces", 85)),
        (87, ("quote", 85)),
        (49, ("untouched", None)),
        (66, ("ambiguous", None)),
    ],
)
def test_a_quote_that_occurs_twice_goes_by_the_number(change, line, expected):
    assert change.place(line, quote="return None") == expected


@pytest.mark.parametrize(
    ("message", "line", "expected"),
    [
        ("`settings.get` may return None.", 47, ("prose", 44)),
        ("`settings.get` may return None.", 9, ("prose", 44)),
        ("`settings.get` may return None.", 44, ("traces", 44)),
        ("is_draft isn't set on old rows.", 87, ("prose", 84)),
        ("The require_permission call was removed.", 79, ("prose", -80)),
        ("audit_log grows for ever.", 49, ("untouched", None)),
    ],
)
def test_prose_alone_is_evidence(change, message, line, expected):
    assert change.place(line, message=message) == expected


def test_a_quote_that_is_nowhere_does_not_unseat_a_finding_that_traces(change):
    assert change.place(44, quote="entirely_invented()") == ("traces", 44)


@pytest.mark.parametrize(
    ("line", "expected"),
    [(44, ("traces", 44)), (48, ("ambiguous", None)), (9, ("ambiguous", None)), (65, ("untouched", None))],
)
def test_without_evidence_a_possible_miscount_is_doubt(change, line, expected):
    assert change.place(line) == expected


def test_a_left_finding_keeps_its_side_when_both_have_the_quote(tmp_path):
    change = Change(tmp_path, " start()\n-total = price(order)\n+total = price(order) + tax\n end()")
    assert change.place(3, quote="price(order)", side="LEFT") == ("quote", -2)
    assert change.place(3, quote="price(order)") == ("quote", 2)


def test_a_checkout_at_another_version_is_not_believed(change):
    (change.root / "app.py").write_text("something else\n" * 200)
    report = change.gate([{"path": "app.py", "line": 9, "severity": "high", "message": "", "quote": "settings.get"}])
    assert report.decisions[0].line == 44
    assert "isn't the version in the diff" in report.warnings[0]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"message": "`timeout_ms` may be None."}, ("traces", 44)),
        ({"message": "The timeout setting may be missing."}, ("ambiguous", None)),
        ({"start_line": 42}, ("traces", 44)),
        ({"message": "`parse_table` is slow."}, ("untouched", None)),
        ({}, ("untouched", None)),
    ],
)
def test_prose_is_heard_when_a_finding_that_traces_quotes_its_context(change, fields, expected):
    assert change.place(44, quote="legacy_table = parse_table(handle)", **fields) == expected


@pytest.mark.parametrize(
    "definition",
    ["def load_orders(%s):", "export async function load_orders(%s) {", "const load_orders = (%s) => {"],
)
def test_the_enclosing_functions_name_does_not_pull_a_finding_to_its_definition(tmp_path, definition):
    body = "     first()\n     second()\n     third()\n     fourth()\n+    fifth()\n     sixth()"
    change = Change(tmp_path, f"-{definition % ''}\n+{definition % 'strict'}\n{body}\n{filler(8, 60)}")
    assert change.place(6, message="In `load_orders`, a failure is swallowed.") == ("traces", 6)
    assert change.place(3, message="In `load_orders`, a failure is swallowed.")[1] is None
    assert change.place(3, message="`load_orders` ignores `strict`.") == ("prose", 1)
    assert change.place(3, message="`load_orders` needs a docstring.") == ("prose", 1)


@pytest.mark.parametrize("line", [47, 49, 9])
@pytest.mark.parametrize(
    "message",
    [
        "`timeout_ms` may be None, so `audit_log.append(result)` records nothing.",
        "Use `audit_log.append(result)` to record `timeout_ms`.",
    ],
)
def test_a_consequence_or_a_fix_does_not_outweigh_the_subject(change, line, message):
    assert change.place(line, message=message)[0] in ("prose", "ambiguous")
