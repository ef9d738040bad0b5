"""Sound inputs, for the fuzz tests to damage. Each has the same fault in it, on line 3 of app.py."""

import json

FAULT = "ratio = total / count"
APP = f"""\
--- a/app.py
+++ b/app.py
@@ -1,4 +1,4 @@
 import os
 total = sum(prices)
-ratio = 0
+{FAULT}
 print(ratio)
@@ -20,2 +20,3 @@ def main():
 cursor = connect()
+cursor.execute(query)
 return cursor
"""
GIT = f"""\
diff --git a/old name.py b/new name.py
similarity index 90%
rename from old name.py
rename to new name.py
index 1111111..2222222 100644
--- a/old name.py\t
+++ b/new name.py\t
@@ -1 +1 @@
-first
\\ No newline at end of file
+second
diff --git a/app.py b/app.py
index 3333333..4444444 100644
{APP}\
diff --git a/logo.png b/logo.png
index 5555555..6666666 100644
Binary files a/logo.png and b/logo.png differ
diff --git a/run.sh b/run.sh
old mode 100644
new mode 100755
diff --git "a/caf\\303\\251.py" "b/caf\\303\\251.py"
new file mode 100644
index 0000000..7777777
--- /dev/null
+++ "b/caf\\303\\251.py"
@@ -0,0 +1,2 @@
+one
+two
"""
_LATER = """\
diff --git a/app.py b/app.py
index 4444444..8888888 100644
--- a/app.py
+++ b/app.py
@@ -20,3 +20,3 @@
 cursor = connect()
-cursor.execute(query)
+cursor.execute(query, values)
 return cursor
"""
MAILS = "".join(
    f"From {digit * 40} Mon Sep 17 00:00:00 2001\nSubject: [PATCH] Change\n\n---\n\n{patch}-- \n2.39.5\n\n"
    for digit, patch in (("a", GIT), ("b", _LATER))
)
LOG = "".join(f"commit {digit * 40}\n\n    Change\n\n{patch}\n" for digit, patch in (("b", _LATER), ("a", GIT)))
DIFFS = [APP, GIT, MAILS, LOG]

MESSAGE = "This divides by zero when `count` is 0."
BLOCKING = {"path": "app.py", "line": 3, "severity": "blocking", "message": MESSAGE, "quote": FAULT}
ADVISORY = {"path": "app.py", "start_line": 20, "line": 21, "severity": "advisory", "message": "Close the cursor."}
_PLACE = {"artifactLocation": {"uri": "app.py", "uriBaseId": "ROOT"}, "region": {"startLine": 3, "endLine": 3}}
_RUN = {
    "tool": {"driver": {"rules": [{"id": "Z1", "defaultConfiguration": {"level": "error"}}]}},
    "originalUriBaseIds": {"ROOT": {"uri": ""}},
    "results": [{"ruleId": "Z1", "message": {"text": MESSAGE}, "locations": [{"physicalLocation": _PLACE}]}],
}
_DIAGNOSTIC = {"message": MESSAGE, "severity": "ERROR", "location": {"path": "app.py", "range": {"start": {"line": 3}}}}
_RUFF = {"code": "E999", "filename": "app.py", "message": MESSAGE, "location": {"row": 3}, "end_location": {"row": 3}}
DOCUMENTS = [[ADVISORY, BLOCKING], {"findings": [BLOCKING]}, {"runs": [_RUN]}, {"diagnostics": [_DIAGNOSTIC]}, [_RUFF]]
JSON_ANSWERS = [
    *map(json.dumps, DOCUMENTS),
    f"{json.dumps(BLOCKING)}\n{json.dumps(ADVISORY)}\n",
    f"Here is what I found:\n\n```json\n{json.dumps([ADVISORY, BLOCKING], indent=2)}\n```\n",
]
ANSWERS = [*JSON_ANSWERS, f"app.py:3:1: error: {MESSAGE}\n", f"error: {MESSAGE}\n --> app.py:3:1\n  |\n3 | {FAULT}\n"]
