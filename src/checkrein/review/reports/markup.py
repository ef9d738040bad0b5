"""Others' text in Markdown, where it must stay text."""

import re

_CODE_SPAN = re.compile(r"`([^`\n]+)`")
# No more than could be markup, since people also read it raw. Gitea takes an escaped parenthesis for mathematics.
_MARKUP = re.compile(r"[\\`*{}\[\]<>#|~&$]|(?<![^\W_])_|_(?![^\W_])|:(?=[^\s\d])")
# A forge looks for mentions, references and [[images]] once the escapes are gone, so a zero-width space parts these.
_ACTED_ON = re.compile(r"@|[#!](?=\d)|\[(?=\\\[)")
_FENCED = re.compile(r"^ {0,3}(`{3,}+)[^`\n]*+\n(.*?)(?:^ {0,3}\1`*+[ \t]*+$|\Z)", re.DOTALL | re.MULTILINE)


def inert(text: str) -> str:
    """One paragraph that can't be an image, a mention, HTML or a disguised link. Its code spans stay code."""
    parts = _CODE_SPAN.split(text.strip())
    escaped = [_MARKUP.sub(r"\\\g<0>", part) for part in parts]
    escaped = [_ACTED_ON.sub(r"\g<0>&#8203;", part) for part in escaped]
    joined = "".join(f"<code>{part}</code>" if index % 2 else part for index, part in enumerate(escaped))
    return re.sub(r"\r\n?|\n", "<br>", joined)


def paragraph(text: str) -> str:
    """For the start of a line, where text could also be a list or a rule."""
    return re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", inert(text))


def fenced(code: str, language: str = "") -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`+", f"`{code}")))
    return f"{fence}{language}\n{code}\n{fence}"


def blocks(text: str) -> str:
    """Inert paragraphs and code blocks. A block loses its language, since forges act on some, such as `suggestion`."""
    parts = _FENCED.split(re.sub(r"\r\n?", "\n", text))
    written = []
    for index in range(0, len(parts), 3):
        written += [paragraph(one) for one in re.split(r"\n\s*\n", parts[index]) if one.strip()]
        written += [fenced(code.rstrip()) for code in parts[index + 2 : index + 3]]
    return "\n\n".join(written)
