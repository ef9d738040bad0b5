"""Linters' findings in SARIF."""

import re
from collections.abc import Iterator
from typing import Any

from checkrein.review.findings.finding import unreadable
from checkrein.review.linters.diagnostic import Entry, diagnostic, each, last_line
from checkrein.review.linters.levels import as_stated_by


def read_sarif(log: dict[str, Any]) -> Iterator[Entry]:
    if not log["runs"]:
        yield unreadable("the SARIF log has no run")
    for run in log["runs"] or ():
        if any(invocation.get("executionSuccessful") is False for invocation in run.get("invocations") or ()):
            yield unreadable("the SARIF log says that its tool failed")
        yield from each(run.get("results"), _Run(run).findings)


class _Run:
    def __init__(self, run: dict[str, Any]) -> None:
        self._run = run
        tool = run.get("tool") or {}
        driver, extensions = tool.get("driver") or {}, tool.get("extensions") or []
        self._tool = driver.get("name")
        self._driver_rules = driver.get("rules") or []
        self._rules_by_id = {
            rule.get("id"): rule for component in (*extensions, driver) for rule in component.get("rules") or ()
        }
        self._rules_by_component = {
            reference: extension.get("rules") or []
            for index, extension in enumerate(extensions)
            for reference in (index, extension.get("guid"), extension.get("name"))
            if reference is not None
        }

    def findings(self, result: dict[str, Any]) -> list[Entry]:
        """One for each location, since any of them may be the one that was changed."""
        suppressed = any(one.get("status", "accepted") == "accepted" for one in result.get("suppressions") or ())
        if suppressed or result.get("kind") in ("pass", "notApplicable") or result.get("baselineState") == "absent":
            return []
        rule_id = result.get("ruleId") or (result.get("rule") or {}).get("id")
        level = result.get("level") or (self._rule(result, rule_id).get("defaultConfiguration") or {}).get("level")
        said = result["message"]
        message = said.get("text") or said.get("markdown") or said["id"]
        locations = [one["physicalLocation"] for one in result.get("locations") or () if one.get("physicalLocation")]
        spans = dict.fromkeys(map(self._span, locations or [{}]))
        return [diagnostic(*span, as_stated_by(self._tool, level), rule_id, message) for span in spans]

    def _rule(self, result: dict[str, Any], rule_id: str | None) -> Any:
        """A result names its rule by id, or by its position in the driver or in an extension."""
        reference = result.get("rule") or {}
        component = reference.get("toolComponent") or {}
        named = (self._rules_by_component.get(component.get(key)) for key in ("index", "guid", "name"))
        rules = next(filter(None, named), self._driver_rules)
        index = reference.get("index", result.get("ruleIndex", -1))
        by_position = rules[index] if isinstance(index, int) and 0 <= index < len(rules) else {}
        if rule_id is None or by_position.get("id") == rule_id:
            return by_position
        return self._rules_by_id.get(rule_id, by_position)

    def _span(self, location: dict[str, Any]) -> tuple[str | None, int | None, int | None]:
        region = location.get("region") or {}
        path = self._path(location.get("artifactLocation") or {})
        return path, region.get("startLine"), last_line(region.get("endLine"), region.get("endColumn"))

    def _path(self, artifact: dict[str, Any]) -> str | None:
        from urllib.parse import unquote, urljoin

        if "uri" not in artifact and "index" in artifact:
            artifact = self._run["artifacts"][artifact["index"]]["location"]
        if "uri" not in artifact:
            return None
        base = (self._run.get("originalUriBaseIds") or {}).get(artifact.get("uriBaseId"), {}).get("uri", "")
        return unquote(re.sub(r"^file:(?://[^/]*)?", "", urljoin(base, artifact["uri"])))
