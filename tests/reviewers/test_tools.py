"""The tools with which a model reads the reviewed version."""

import pytest

from checkrein.review import parse_diff
from checkrein.review.checkout import Checkout
from checkrein.reviewers.context.tools import RepositoryTools
from tests.support.models import Call, question_in
from tests.support.pulls import BLOCKING

READ = Call("read_file", {"path": "app.py", "start_line": 1})


@pytest.fixture
def tools(project):
    (project.folder / "link").symlink_to(".env")
    project.commit({".gitignore": ".env\n", "lib/cart.py": "import app\ncount = len(items)\n", "logo": b"count\0"})
    (project.folder / ".env").write_text("count = private\n")
    return RepositoryTools(Checkout(project.folder), parse_diff(""))


@pytest.mark.parametrize(
    ("tool", "arguments", "result"),
    [
        ("read_file", {"path": "./lib/cart.py", "start_line": 2}, "2 | count = len(items)"),
        ("search", {"pattern": r"^count\b"}, "lib/cart.py:2: count = len(items)"),
        ("search", {"pattern": "count", "glob": "/*.py"}, "app.py:5: ratio = total / count"),
        ("search", {"pattern": "private", "glob": ""}, "Nothing was found."),
        ("list_files", {"glob": "lib"}, "lib/cart.py"),
        ("list_files", {"glob": "."}, ".gitignore\napp.py\nlib/cart.py\nlink\nlogo"),
    ],
)
def test_tracked_files_are_read_searched_and_listed(tools, tool, arguments, result):
    assert "\n".join(tools.call(tool, arguments).split("\n")[1:-1]) == result


@pytest.mark.parametrize("path", [".env", "link", ".git/config", "../outside", "{root}/.env", "lib", "logo", "a\0"])
def test_nothing_else_can_be_read(project, tools, path):
    (project.folder.parent / "outside").write_text("private\n")
    assert "isn't a text file" in tools.call("read_file", {"path": path.format(root=project.folder)})


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("shell", {"command": "true"}, "The tools are"),
        ("read_file", {"path": 7}, "path must be text"),
        ("read_file", {"path": "app.py", "start_line": 900}, "from 1 to 59"),
        ("read_file", {"path": "app.py", "start_line": "0000000001st"}, "from 1 to 59"),
        ("search", {"pattern": "len("}, "Escape brackets"),
    ],
)
def test_a_mistaken_call_is_told_what_to_do(tools, tool, arguments, advice):
    assert advice in tools.call(tool, arguments)


def test_a_long_result_is_cut_and_says_so(project):
    project.commit({"long.py": "step()\n" * 9000})
    result = RepositoryTools(Checkout(project.folder), parse_diff("")).call("read_file", {"path": "long.py"})
    assert (len(result) < 12_200, "There is more" in result) == (True, True)


@pytest.mark.parametrize("name", ["local", "anthropic:claude-sonnet-5-5", "openai-responses:gpt-6.1-sol"])
def test_a_model_looks_up_an_untouched_file_before_it_answers(project, model, name):
    project.start({"cart.py": "count = len(items)\n"})
    search = Call("search", {"pattern": "count =", "glob": ""})
    model.reply = lambda last: [BLOCKING] if "cart.py:1: count = len(items)" in last else search
    usage = project.review("--model", name, "--base-url", model.url, status=1)["usage"]
    assert (len(model.asked), usage["input_tokens"]) == (2, 2000)


@pytest.mark.parametrize(
    ("limit", "requests"), [(("--max-tool-calls", 2), [3]), (("--max-tokens", 40_000), range(2, 20))]
)
@pytest.mark.parametrize(("obeys", "status"), [(True, 0), (False, 3)])
def test_at_a_limit_the_model_is_told_to_answer(project, model, limit, requests, obeys, status):
    model.input_tokens = 1000
    model.reply = lambda last: "[]" if obeys and last.startswith("No more calls") else READ
    usage = project.review("--model", "local", "--base-url", model.url, *limit, status=status)["usage"]
    assert (len(model.asked) in requests, model.asked[-1].json["tool_choice"]) == (True, "none")
    assert usage["input_tokens"] == 1000 * len(model.asked)


@pytest.mark.parametrize("limit", [("--max-tool-calls", 0), ("--max-tokens", 14_000)])
def test_tools_arent_offered_where_they_couldnt_be_used(project, model, limit):
    project.review("--model", "local", "--base-url", model.url, *limit, status=0)
    assert "tools" not in model.asked[0].json


def test_a_specialists_tools_reach_only_its_files(project, model):
    settings = f'[[reviewers]]\nmodel = "local"\nbase_url = "{model.url}"\npaths = ["db/"]\n'
    project.start({".checkrein/review.toml": settings, "db/0.sql": "CREATE;"}, {"db/1.sql": "DROP;"})
    model.reply = lambda _: Call("list_files", {"glob": ""}) if len(model.asked) == 1 else "[]"
    project.review(status=0)
    assert question_in(model.asked[1]).split("\n")[1:-1] == ["db/0.sql", "db/1.sql"]
