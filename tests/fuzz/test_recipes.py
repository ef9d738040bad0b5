import tomllib
from contextlib import suppress

import pytest
import tomli_w
from hypothesis import example, given
from hypothesis import strategies as st

from checkrein.errors import BadInput
from checkrein.targets.upstream.config import UpstreamConfig
from checkrein.targets.upstream.recipes.expressions import Expression, RecipeFault
from checkrein.targets.upstream.recipes.format import SHIPPED
from checkrein.validation import parse
from tests.fuzz.fuzzing import altered, damaged, fuzz, promptly, values
from tests.support.upstreams import NOTES_RECIPE

RECIPES = [path.read_text() for path in (NOTES_RECIPE, *SHIPPED.values())]
TOKENS = [
    *("args", "key", "args.name", "read.found", ".", "(", ")", "[", "]", "{", "}", "}}", "{{", "{%", "'", "'a'", ","),
    *(
        ":",
        "|",
        "|map",
        "|find",
        "|sha256",
        "|first",
        " if ",
        " else ",
        " is ",
        " not ",
        "-",
        "~",
        "/",
        "%",
        "0",
        "1e999",
    ),
    *("9", "\\", "\\N{", "(?", "(?P<a>", "{99999999999}", "(a=1, a=2)", "(*", "=", "\n", "\0", "é"),
]
EXPRESSIONS = st.lists(st.sampled_from(TOKENS), min_size=1, max_size=7).map("".join)
COSTLY = st.sampled_from(["9**(9**9)", "'a' * 9**20", "'a'|center(9**20)", "(" * 400, "-" * 4000 + "1", "9" * 5000])
VALUES = values(["tool", "arguments", "kind", "does", "key", "name", "absent", "found"], EXPRESSIONS | COSTLY)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Gives the recipe, or the sentence that refuses it."""
    path = tmp_path_factory.mktemp("recipes") / "fuzzed.toml"

    def read(text):
        path.write_bytes(text.encode(errors="surrogatepass"))
        with promptly():
            try:
                return parse(UpstreamConfig, {"command": ["server"], "recipes": str(path)}).recipes
            except BadInput as refusal:
                return refusal.message

    return read


def check(outcome):
    if isinstance(outcome, str):
        assert outcome.startswith("recipes: ")
    else:
        assert all(kind in outcome.kinds for tool in outcome.tools for kind in outcome.kinds_of(tool))


def test_the_samples_are_understood(read):
    assert all((recipe := read(text)).kinds or recipe.reads for text in RECIPES)


@fuzz
@given(damaged(st.sampled_from(RECIPES), TOKENS))
@example("a." * 100_000 + "a = 1")
def test_any_text_is_a_recipe_or_is_refused(read, text):
    check(read(text))


@fuzz
@given(altered(st.sampled_from([tomllib.loads(text) for text in RECIPES]), VALUES))
def test_any_document_is_a_recipe_or_is_refused(read, document):
    try:
        text = tomli_w.dumps(document)
    except TypeError:
        return  # TOML has no null.
    check(read(text))


@fuzz
@given(EXPRESSIONS | COSTLY, st.sampled_from(['"No such note"', '"args.text"']))
@example("9**(9**9)", '"args.text"')
@example("a{99999999999}", '"No such note"')
@example("(" * 4000, '"No such note"')
def test_any_expression_or_pattern_is_read_or_refused(read, source, instead_of):
    check(read(RECIPES[0].replace(instead_of, tomli_w.dumps({"a": source}).removeprefix("a = ").strip())))


@fuzz
@given(EXPRESSIONS, values(["name"], st.nothing()))
def test_an_expression_gives_json_or_a_fault(source, arguments):
    with promptly():
        try:
            expression = Expression(source, ("args", "key"))
        except ValueError:
            return
        with suppress(RecipeFault):
            assert isinstance(expression(args=arguments, key={}), dict | list | str | int | float | None)
