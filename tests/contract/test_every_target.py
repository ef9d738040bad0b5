"""What every target must do."""

from contextlib import contextmanager

import pytest

from checkrein.changes.history.change_range import ChangeRange
from tests.contract.subjects import SUBJECTS
from tests.support.site import ASK, refused

asking = pytest.mark.parametrize("policy", [ASK], ids=["ask"])


@pytest.fixture
def site(sqlite_site):
    return sqlite_site


@pytest.fixture
def policy():
    return ""


@pytest.fixture(params=SUBJECTS)
def subject(request, site, monkeypatch, policy):
    subject = request.param(site, monkeypatch)
    subject.set_up(policy)
    yield subject
    site.cli("verify")


@contextmanager
def untouched(subject):
    before = subject.state()
    yield
    assert subject.state() == before


def agents_run(site):
    return ChangeRange(site.changes()[0]["run"])


def test_a_change_is_journaled_with_records_that_match_a_read(site, subject):
    before = subject.state()
    answer = subject.change()
    assert subject.state() != before
    [listed] = site.changes()
    assert (listed["id"], listed["result"], listed["can_undo"]) == (answer["change_id"], "done", True)
    assert site.events()[-2:] == [("action_called", "agent:triage"), ("action_done", "agent:triage")]
    records = site.show(answer)["records"]
    assert records
    for record in records:
        assert record["before"] != record["after"] == record["now"]


def test_undo_restores_once(site, subject):
    with untouched(subject):
        answer = subject.change()
        assert site.undo(answer)["status"] == "undone"
    assert site.events()[-1] == ("action_undone", "person:operator")
    assert all(record["now"] == record["before"] for record in site.show(answer)["records"])
    with untouched(subject), refused("already_undone"):
        site.undo(answer)


def test_a_dry_run_of_an_undo_changes_nothing(site, subject):
    answer = subject.change()
    events = site.events()
    with untouched(subject):
        assert site.undo(answer, dry_run=True)["status"] == "would_undo"
    assert site.events() == events


def test_no_undo_overwrites_a_later_edit(site, subject):
    answer = subject.change()
    subject.meddle()
    for options in ({"dry_run": True}, {}, {"merge": True}):
        with untouched(subject), refused("changed_since"):
            site.undo(answer, **options)
    shown = site.show(answer)
    assert shown["undone_by"] is None
    assert any(record["changed_since"] for record in shown["records"])


def test_redo_puts_the_change_back_to_be_undone_again(site, subject):
    with untouched(subject):
        answer = subject.change()
        with untouched(subject):
            site.undo(answer)
            assert site.redo(answer)["status"] == "redone"
        site.undo(answer)


def test_the_switch_stops_a_change_and_not_an_undo(site, subject):
    with untouched(subject):
        answer = subject.change()
        site.cli("switch", "off")
        with untouched(subject), refused("actions_off"):
            subject.change(1)
        site.undo(answer)
    assert [refusal["code"] for refusal in site.overview()["refusals"]] == ["actions_off"]


@asking
def test_a_held_call_is_previewed_and_applied_once(site, subject):
    before = subject.state()
    held = subject.change()
    assert (held["status"], subject.state()) == ("held", before)
    assert site.show(held)["records"]
    assert site.approve(held)["result"] == "done"
    assert subject.state() != before
    with untouched(subject), refused("already_decided"):
        site.approve(held)
    site.undo(held)
    assert subject.state() == before


@asking
def test_an_approval_is_refused_if_its_preview_is_stale(site, subject):
    held = subject.change()
    subject.outdate()
    with untouched(subject), refused("changed_since"):
        site.approve(held)
    assert site.show(held)["result"] == "held"


def test_a_rewind_takes_back_a_whole_run(site, subject):
    with untouched(subject):
        subject.change()
        subject.change(1)
        with untouched(subject):
            site.rewind(agents_run(site), dry_run=True)
        assert site.rewind(agents_run(site))["status"] == "rewound"
    assert [change["undone_by"] for change in site.changes()] == ["person:operator"] * 2


def test_bad_arguments_are_refused_and_journaled(site, subject):
    with untouched(subject), refused("invalid"):
        subject.send(*subject.bad_write())
    assert (site.changes(), site.events()[-1]) == ([], ("refused", "agent:triage"))
