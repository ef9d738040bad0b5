"""Linters' findings in Checkstyle's XML."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from checkrein.review.findings.finding import unreadable
from checkrein.review.linters.diagnostic import Entry, diagnostic, each
from checkrein.review.linters.text import is_summary

_END = re.compile(r"</checkstyle>|<checkstyle[^<>]*/>")


def read_checkstyle(text: str) -> Iterator[Entry]:
    end = found.end() if (found := _END.search(text)) else len(text)
    if "<!DOCTYPE" in text[:end]:  # Its entities could make a small report huge.
        yield unreadable("its XML has a DOCTYPE, which Checkstyle's format doesn't", text)
        return
    try:
        report = ElementTree.fromstring(text[:end])
    except (ElementTree.ParseError, ValueError) as error:
        yield unreadable(f"its XML is broken or cut short ({error})", text)
        return
    if report.tag != "checkstyle":
        yield unreadable("it is XML, but not in Checkstyle's format", text)
        return
    yield from each(report.findall("file"), _of_file)
    if not is_summary(text[end:]):
        yield unreadable("it is text after the end of the XML", text[end:].strip())


def _of_file(file: ElementTree.Element) -> Iterator[Entry]:
    for error in file.findall("error"):
        if (level := error.get("severity")) != "ignore":
            rule = re.sub(r"^(?:eslint\.rules|ShellCheck)\.", "", error.get("source", ""))
            yield diagnostic(file.attrib["name"], int(error.get("line", 0)), None, level, rule, error.attrib["message"])
