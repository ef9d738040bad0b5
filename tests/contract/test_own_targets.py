"""`[targets.NAME]`, and what is particular to the example."""

import pytest

from checkrein.changes.target import Tool
from tests.contract.subjects import FlagFiles
from tests.support.notes import Notes
from tests.support.site import refused

FLAGS = 'factory = "flag_files:FlagFiles"\nsettings.folder = "flags"\n'


@pytest.fixture
def site(sqlite_site):
    return sqlite_site


@pytest.fixture
def flags(site, monkeypatch):
    flags = FlagFiles(site, monkeypatch)
    flags.set_up("")
    return flags


def misnamed(name, settings, folder):
    return Notes()


def neither_local_nor_remote(name, settings, folder):
    notes = Notes()
    notes.name, notes.local = name, None
    return notes


def with_a_tool(name, settings, folder):
    notes = Notes()
    notes.name, notes.tools = name, lambda: [Tool(settings["tool"], "", {"type": "object"})]
    return notes


@pytest.mark.parametrize(
    ("config", "phrase"),
    [
        ("[targets.x]", "targets.x.factory is required"),
        ('[targets.x]\nfactory = "flag_files"', "targets.x.factory: must be module:callable"),
        ('[targets.x]\nfactory = "absent:Flags"', "No module named 'absent'. Install it, or put its folder on"),
        ('[targets.x]\nfactory = "flag_files:Absent"', "targets.x: flag_files:Absent failed with AttributeError"),
        ('[targets.x]\nfactory = "builtins:slice"', "targets.x: builtins:slice must return a Target"),
        ('[targets.x]\nfactory = "flag_files:FlagFiles"', "targets.x: folder is required"),
        (f"[targets.x]\n{FLAGS.replace('flags', 'absent')}", "absent isn't a folder"),
        (f'[targets.x]\nfactory = "{__name__}:misnamed"', "targets.x: its target's name must be 'x'"),
        (f'[targets.x]\nfactory = "{__name__}:neither_local_nor_remote"', "must set local"),
        (f'[targets.x]\nfactory = "{__name__}:with_a_tool"', "failed with KeyError"),
        (f'[targets.x]\nfactory = "{__name__}:with_a_tool"\nsettings.tool = "query_sql"', "tool named query_sql"),
        (f'[targets.x]\nfactory = "{__name__}:with_a_tool"\nsettings.tool = "get_alerts"', "tool named get_alerts"),
        (f"[targets.x]\n{FLAGS}[targets.y]\n{FLAGS}", "targets.y: another target has a tool named delete_flag"),
        (f"[targets.sql]\n{FLAGS}", "targets.sql: that name is taken"),
    ],
)
def test_a_bad_section_is_named_and_the_last_good_one_stays_in_force(site, flags, config, phrase):
    site.locations.config.write_text(config)
    assert phrase in site.cli("config", "check", status=2).stderr
    assert flags.change()["status"] == "done"
    assert phrase in site.app.config_problem


def test_flags_are_created_and_deleted_and_a_rewind_reverses_both(site, flags):
    before = flags.state()
    for status in ("done", "unchanged"):
        assert site.call("set_flag", name="beta", enabled=False, percent=0)["status"] == status
    site.call("delete_flag", name="new-checkout")
    with refused("not_found"):
        site.call("delete_flag", name="new-checkout")
    assert flags.state() == {"beta.json": site.read("get_flag", name="beta")["flag"]}
    site.rewind()
    assert flags.state() == before


def test_a_merge_keeps_a_later_edit_to_the_other_field(site, flags):
    answer = flags.change()
    (flags.flags / "new-checkout.json").write_text('{"enabled": false, "percent": 70}')
    site.undo(answer, merge=True)
    assert flags.state() == {"new-checkout.json": {"enabled": False, "percent": 10}}


def test_a_file_that_isnt_a_flag_is_never_overwritten(site, flags):
    answer = flags.change()
    (flags.flags / "new-checkout.json").write_text("Half a")
    for attempt in (flags.change, lambda: site.undo(answer)):
        with refused("unavailable", "new-checkout.json"):
            attempt()
    assert (flags.flags / "new-checkout.json").read_text() == "Half a"
