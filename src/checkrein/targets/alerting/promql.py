"""Checks an expression where no promtool is configured. It takes what every Prometheus from 2.42 on can load."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any

import promql_parser
import re2

from checkrein.journal.sealing import to_json
from checkrein.targets.alerting.fields import seconds_in

# The parser takes quadratic time in these, and some thousands of them overflow its stack.
MAX_OPERATORS = 100

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n\r]*)
    |(?P<text>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`)
    |(?P<number>\.?\d(?:[eE][+-]\d|[\w.])*)
    |(?P<word>[A-Za-z_][\w:]*)
    |=~|![~=]|[=<>]=|[^ \t\r\n]""",
    re.VERBOSE | re.ASCII,
)
_NUMBER = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,2})?|0[xX][0-9a-fA-F]{1,15}")
_OPERATORS = {"(", "[", "and", "or", "unless", "atan2", *"+-*/%^<>", "<=", ">=", "==", "!="}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_FILLERS = {"}": ("", 'a="x"', '="x"', '"x"'), "]": ("", "5m"), ")": ("", "x", "1", "5m", "(x)", "()")}
# What may stand before a parenthesis.
_CALLABLE = frozenset(
    """abs absent absent_over_time acos acosh and asin asinh atan atan2 atanh avg avg_over_time bool bottomk by ceil
    changes clamp clamp_max clamp_min cos cosh count count_over_time count_values day_of_month day_of_week day_of_year
    days_in_month deg delta deriv exp floor group group_left group_right histogram_count histogram_fraction
    histogram_quantile histogram_sum hour idelta ignoring increase irate label_join label_replace last_over_time ln
    log10 log2 max max_over_time min min_over_time minute month on or pi predict_linear present_over_time quantile
    quantile_over_time rad rate resets round scalar sgn sin sinh sort sort_desc sqrt stddev stddev_over_time
    stdvar stdvar_over_time sum sum_over_time tan tanh time timestamp topk unless vector without year""".split()  # noqa: SIM905
)
_GROUPINGS = ("by", "without", "on", "ignoring", "group_left", "group_right")
_NEWER_THAN_GO = re.compile(
    r"(\(\?(?:<|P<[ -=?-~]*+[^>])|\\C|\\[pP]\{\^?+(?!(?:\w\w?|Latin|Greek|Cyrillic|Arabic|Hebrew|Han)\}))|\\."
)
_NEWER_AGGREGATIONS = ("limitk", "limit_ratio")

Token = re.Match[str]


def problem_at(text: str, offset: int, problem: str) -> ValueError:
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    return ValueError(f"at {line}:{column} (line:column), {problem}")


def checked_expression(expr: str) -> str:
    """Raises ValueError, with the position."""
    tokens = [token for token in _TOKEN.finditer(expr) if token.lastgroup != "comment"]
    if sum(token[0].lower() in _OPERATORS for token in tokens) > MAX_OPERATORS:
        raise ValueError(f"it has more than {MAX_OPERATORS} operators and brackets")
    for token, problem in _beyond_the_common_language(tokens):
        raise problem_at(expr, token.start(), problem)
    if error := _error_in(expr):
        raise _located(expr, tokens, error)
    if _is_range_or_text(_parsed(expr)):
        raise problem_at(expr, tokens[-1].start(), "a rule needs an instant vector, not a range or a string")
    return expr


def _parsed(expr: str) -> Any:
    """Where the parser reads a token differently from Prometheus, it gets one that is checked alike."""
    previous = ""

    def respelled(token: Token) -> str:
        nonlocal previous
        is_pattern, previous = previous in ("=~", "!~"), previous if token.lastgroup == "comment" else token[0]
        if token.lastgroup != "text":
            return "-" if token[0] == "+" else token[0]  # It drops a leading plus, unchecked.
        if is_pattern:
            return '".*"' if _compiled(token[0]).fullmatch("") else '".+"'
        return to_json(token[0][1:-1]) if token[0][0] == "`" else token[0]

    return promql_parser.parse(_TOKEN.sub(respelled, expr))


def _compiled(literal: str) -> Any:
    """Raises ValueError unless the Go of Prometheus 2.42 takes this regular expression."""
    options = re2.Options()
    options.log_errors = False
    try:
        pattern = _parsed(literal).val
        if not any(match[1] for match in _NEWER_THAN_GO.finditer(pattern)):
            re2.compile(f"^(?:{pattern})$", options)  # As Prometheus does, which an unclosed \Q would swallow.
            return re2.compile(pattern, options)
    except (ValueError, re2.error):
        pass
    raise ValueError("this isn't a regular expression that Prometheus takes")


def _error_in(expr: str) -> str | None:
    errors = []
    try:
        promql_parser.walk(_parsed(expr), lambda node: errors.append(_overlooked_in(node)))
    except ValueError as error:
        return str(error)
    return next(filter(None, errors), None)


def _overlooked_in(node: Any) -> str | None:
    if isinstance(node, promql_parser.UnaryExpr) and _is_range_or_text(node.expr):
        return "a range or a string can't have a sign"
    if isinstance(node, promql_parser.Call) and node.func.name == "label_replace":
        label, pattern = (getattr(node.args[index], "val", "_") for index in (1, 4))
        _compiled(to_json(pattern))
        return None if re.fullmatch(r"[A-Za-z_]\w*", label, re.ASCII) else f"{label[:40]!r} isn't a label's name"
    is_logarithm = isinstance(node, promql_parser.Call) and node.func.name in ("exp", "ln", "log2", "log10")
    if is_logarithm and isinstance(node.args[0], promql_parser.NumberLiteral):
        return f"{node.func.name} takes a vector, not a number"
    return None


def _is_range_or_text(node: Any) -> bool:
    while isinstance(node, promql_parser.ParenExpr):
        node = node.expr
    return isinstance(node, promql_parser.MatrixSelector | promql_parser.SubqueryExpr | promql_parser.StringLiteral)


def _located(expr: str, tokens: Sequence[Token], error: str) -> ValueError:
    """The parser gives no position. It is that of the first token after which no ending avoids the error."""

    def is_beyond_repair(index: int) -> bool:
        start = expr[: tokens[index].end()]
        errors = (_error_in(f"{start} {ending}") for ending in _endings(tokens[: index + 1]))
        return all(found in (error, "invalid promql query") for found in errors)

    index = bisect_left(range(len(tokens)), True, key=is_beyond_repair)
    if error == "invalid promql query":
        error = f"{tokens[index][0][:40]} isn't expected" if index < len(tokens) else "the expression ends too soon"
    return problem_at(expr, tokens[index].start() if index < len(tokens) else len(expr.rstrip()), error[:300])


def _endings(tokens: Sequence[Token]) -> Iterator[str]:
    closers: list[str] = []
    for token in tokens:
        if token[0] in _CLOSERS:
            closers.insert(0, _CLOSERS[token[0]])
        elif closers[:1] == [token[0]]:
            del closers[0]
    innermost, others = "".join(closers[:1]), "".join(closers[1:])
    for filler in _FILLERS[innermost or ")"]:
        yield from (
            f"{filler}{innermost}{others}",
            f"{filler}(x){innermost}{others}",
            f"{filler}{innermost}(x){others}",
        )


def _beyond_the_common_language(tokens: Sequence[Token]) -> Iterator[tuple[Token, str]]:
    """The parser also takes newer PromQL and other dialects, on which Prometheus would refuse the whole file."""
    texts, bracket = ["", "", *(token[0] for token in tokens), ""], ""
    in_grouping = False
    for index, token in enumerate(tokens):
        earlier, previous, text, following = texts[index : index + 4]
        bracket = text if text in ("{", "[") else "" if text in ("}", "]") else bracket
        in_grouping = text != ")" and (in_grouping or (text == "(" and previous.lower() in _GROUPINGS))
        problem = None
        if token.lastgroup == "number":
            after_offset = (earlier if previous == "-" else previous).lower() == "offset"
            problem = _number_problem(text, is_duration=bracket == "[" or after_offset)
            if "@" in (earlier, previous) and len(text) > 15:
                problem = "that time is out of range"
        elif token.lastgroup == "text":
            problem = _text_problem(text, previous, is_among_labels=bracket == "{" or in_grouping)
        elif bracket == "{" and text.lower() == "or" and previous not in ("{", ","):
            problem = "matchers are separated by commas"
        elif bracket == "[" and text not in ("[", ":"):
            problem = f"{text[:40]} isn't expected in a range"
        elif token.lastgroup == "word" and not bracket and _is_newer_function(previous, text.lower(), following):
            problem = f"{text[:40]} isn't a function that every Prometheus from 2.42 on has"
        if problem:
            yield token, problem


def _is_newer_function(previous: str, word: str, following: str) -> bool:
    if word in ("start", "end"):
        return following == "(" and previous != "@"
    return word in _NEWER_AGGREGATIONS or (following == "(" and word not in _CALLABLE)


def _number_problem(text: str, *, is_duration: bool) -> str | None:
    if not is_duration:
        return None if _NUMBER.fullmatch(text) and len(text) < 100 else f"{text[:40]} isn't a plain number"
    try:
        seconds_in(text)
    except ValueError as error:
        return f"{text[:40]} {error}"
    return "a duration needs a unit" if text == "0" else None


def _text_problem(literal: str, previous: str, *, is_among_labels: bool) -> str | None:
    if is_among_labels and previous not in ("=", "!=", "=~", "!~"):
        return "a label's name can't be in quotes"
    if previous not in ("=~", "!~"):
        return None
    try:
        _compiled(literal)
    except ValueError as error:
        return str(error)
    return None
