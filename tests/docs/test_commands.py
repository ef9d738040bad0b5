"""The manual's commands are the program's, and they run."""

import re
import subprocess
from itertools import takewhile

import click
import pytest
from click.testing import CliRunner

from checkrein.cli.main import main
from tests.docs.command_tree import all_commands, flags_of, parsed
from tests.docs.pages import PAGES, ROOT, blocks, code_spans, invocations
from tests.docs.stages import NOT_RUN, STAGES, Stage

# An address, a path or a variable that no stage stands in for is the reader's own, and mustn't be reached from here.
READERS_OWN = re.compile(r"^(--[\w-]+=)?([/~$]|[\w+]+://)")


def path_of(invocation, monkeypatch):
    with monkeypatch.context() as without_files:
        for kind in (click.Path, click.File):
            without_files.setattr(kind, "convert", lambda _, value, *__: value)
        return parsed(invocation.arguments)


@pytest.mark.parametrize("invocation", invocations("console", "$ "), ids=str)
def test_a_transcripts_command_parses(invocation, monkeypatch):
    """It follows the story of its own page, so no stage here can run it."""
    assert not isinstance(all_commands()[path_of(invocation, monkeypatch)], click.Group)


@pytest.mark.parametrize("invocation", invocations(), ids=str)
def test_a_documented_command_runs_or_is_listed_with_a_reason(invocation, sqlite_site, model, monkeypatch):
    path = path_of(invocation, monkeypatch)
    if path not in STAGES or NOT_RUN.keys() & invocation.arguments:
        assert NOT_RUN.keys() & {" ".join(path), *invocation.arguments}, "Give it a stage, or list it in NOT_RUN."
        return
    stage = Stage(sqlite_site, model, monkeypatch)
    STAGES[path](stage)
    assert [word for word in invocation.arguments if READERS_OWN.match(word) and word not in stage.stand_ins] == []
    arguments = [stage.stand_ins.get(word, word) for word in invocation.arguments]
    first = arguments.index("--from" if "--from" in arguments else path[-1]) + 1
    if stage.id and arguments[first:] and arguments[first].isdigit():
        arguments[first] = stage.id
    given = subprocess.run(invocation.piped_from, capture_output=True).stdout if invocation.piped_from else "y\n"
    result = CliRunner().invoke(main, arguments, env=sqlite_site.environment, input=given, catch_exceptions=False)
    if result.exit_code == 1 and path[0] == "review":
        assert "REQUEST_CHANGES" in result.stdout
    else:
        assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    "arguments", ["redo", "undo 7 --force", "tokens add x --role king", "review gaet", "--store", "undo 7 8"]
)
def test_a_wrong_command_would_be_noticed(arguments):
    with pytest.raises(click.UsageError):
        parsed(arguments.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_and_flags_in_the_prose_exist(page):
    commands = all_commands()
    for span in code_spans(page):
        first, *words = span.split() or [""]
        if first != "checkrein":
            continue
        path = ()
        for word in takewhile(lambda word: re.fullmatch("[a-z][a-z-]*", word), words):
            if isinstance(commands[path], click.Group):
                path += (word,)
                assert path in commands, span
        if not isinstance(commands[path], click.Group):
            assert set(re.findall(r"--[a-z-]+", span)) <= flags_of(commands[path]) | {"--help"}, span


def test_every_command_is_in_the_manual():
    written = [span.removeprefix("checkrein ") for page in PAGES for span in code_spans(page)]
    written += [re.sub(r"^(--\S+ \S+ )*", "", " ".join(invocation.arguments)) for invocation in invocations()]
    leaves = [" ".join(path) for path, command in all_commands().items() if not isinstance(command, click.Group)]
    assert [name for name in leaves if not any(f"{text} ".startswith(f"{name} ") for text in written)] == []


def test_every_flag_is_in_the_manual_or_explained_by_its_help():
    written = set(re.findall(r"--[a-z-]+", "".join(page.read_text() for page in PAGES)))
    options = [(path, one) for path, command in all_commands().items() for one in command.params]
    unexplained = [(path, one.opts) for path, one in options if isinstance(one, click.Option) and not one.help]
    assert [(path, flags) for path, flags in unexplained if written.isdisjoint(flags)] == []


def test_the_make_targets_exist():
    texts = [span for page in PAGES for span in code_spans(page)] + [block.text for block in blocks("sh")]
    targets = {target for text in texts for target in re.findall(r"^make (\w+)", text, re.MULTILINE)}
    assert "run" in targets
    done = subprocess.run(["make", "--dry-run", *targets], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
