"""What every target must do."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from checkrein.api import client
from checkrein.changes.target import Target
from checkrein.errors import CheckreinError


class TargetContract(ABC):
    """Subclass it as `TestSomething`, with a fixture named `target` and the four abstract methods.

    Each test gets a store of its own. `state` and `edit_by_hand` should reach the real thing without the target.
    """

    @abstractmethod
    def write(self, step: int) -> tuple[str, dict[str, Any]]:
        """The tool and the arguments of a change that can be undone. Step 1 changes the same record after step 0."""

    @abstractmethod
    def bad_write(self) -> tuple[str, dict[str, Any]]:
        """The tool and the arguments of a malformed call."""

    @abstractmethod
    def state(self) -> object:
        """A copy of all that the target holds, without timestamps or other bookkeeping."""

    @abstractmethod
    def edit_by_hand(self) -> None:
        """Change, as a colleague would, a field that step 0 changes."""

    def outdate(self) -> None:
        """Make a held step 0 differ from its preview."""
        self.edit_by_hand()

    def send(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        return self.agent.call(tool, arguments | {"evidence": "The contract asks for it."})

    @pytest.fixture
    def opened(self, target: Target, tmp_path: Path) -> Iterator[tuple[client.Client, Path]]:
        """The store, and its configuration file."""
        (config := tmp_path / "checkrein.toml").write_text("")
        store, key = f"sqlite:///{tmp_path / 'checkrein.db'}", tmp_path / "checkrein.key"
        with client.open(store=store, config=config, key_file=key, targets=[target]) as opened:
            yield opened, config

    @pytest.fixture(autouse=True)
    def _sides(self, opened: tuple[client.Client, Path]) -> Iterator[None]:
        self.client, self._config = opened
        self.agent, self.operator = self.client.agent("triage", run="run-1"), self.client.operator("operator")
        yield
        assert self.client.verify().problem is None

    def _change(self, step: int = 0) -> str:
        return str(self.send(*self.write(step))["change_id"])

    def _held(self) -> str:
        self._config.write_text(f'{self._config.read_text()}\n[[policy]]\ndecision = "ask"\n')
        with self._untouched():
            answer = self.send(*self.write(0))
        assert answer["status"] == "held"
        return str(answer["change_id"])

    @contextmanager
    def _untouched(self) -> Iterator[None]:
        before = self.state()
        yield
        assert self.state() == before

    @contextmanager
    def _refused(self, code: str) -> Iterator[None]:
        with self._untouched(), pytest.raises(CheckreinError) as caught:
            yield
        assert caught.value.code == code, caught.value.message

    def test_a_change_is_journaled_with_records_that_match_a_read(self) -> None:
        before, change = self.state(), self._change()
        assert self.state() != before
        [listed] = self.operator.changes().changes
        assert (listed.id, listed.agent, listed.result, listed.can_undo) == (change, "triage", "done", True)
        records = self.operator.show(change).records
        assert records
        for record in records:
            assert record.before != record.after
            assert record.changed_since == []

    def test_undo_restores_once(self) -> None:
        with self._untouched():
            change = self._change()
            assert self.operator.undo(change).status == "undone"
        shown = self.operator.show(change)
        assert shown.undone_by == "person:operator"
        assert all(record.changed_since == [] for record in shown.records)
        with self._refused("already_undone"):
            self.operator.undo(change)

    def test_a_dry_run_of_an_undo_changes_nothing(self) -> None:
        change = self._change()
        journal = self.client.verify()
        with self._untouched():
            assert self.operator.undo(change, dry_run=True).status == "would_undo"
        assert self.client.verify() == journal

    def test_no_undo_overwrites_a_later_edit(self) -> None:
        change = self._change()
        self.edit_by_hand()
        for dry_run, merge in ((True, False), (False, False), (False, True)):
            with self._refused("changed_since"):
                self.operator.undo(change, dry_run=dry_run, merge=merge)
        shown = self.operator.show(change)
        assert shown.undone_by is None
        assert any(record.changed_since for record in shown.records)

    def test_redo_puts_the_change_back_to_be_undone_again(self) -> None:
        with self._untouched():
            change = self._change()
            with self._untouched():
                self.operator.undo(change)
                assert self.operator.redo(change).status == "redone"
            self.operator.undo(change)

    def test_the_switch_stops_a_change_and_not_an_undo(self) -> None:
        with self._untouched():
            change = self._change()
            self.operator.switch_off()
            with self._refused("actions_off"):
                self._change(1)
            self.operator.undo(change)
        assert [refusal.code for refusal in self.operator.refusals().refusals] == ["actions_off"]

    def test_a_held_call_is_previewed_and_applied_once(self) -> None:
        before, held = self.state(), self._held()
        assert self.operator.show(held).records
        self.operator.approve(held)
        assert (self.operator.show(held).result, self.state() != before) == ("done", True)
        with self._refused("already_decided"):
            self.operator.approve(held)
        self.operator.undo(held)
        assert self.state() == before

    def test_an_approval_is_refused_if_its_preview_is_stale(self) -> None:
        held = self._held()
        self.outdate()
        with self._refused("changed_since"):
            self.operator.approve(held)
        assert self.operator.show(held).result == "held"

    def test_a_rewind_takes_back_a_whole_run(self) -> None:
        with self._untouched():
            first = self._change()
            self._change(1)
            with self._untouched():
                assert self.operator.rewind(first=first, dry_run=True).status == "would_rewind"
            assert self.operator.rewind(first=first).status == "rewound"
        assert [change.undone_by for change in self.operator.changes().changes] == ["person:operator"] * 2

    def test_bad_arguments_are_refused_and_journaled(self) -> None:
        with self._refused("invalid"):
            self.send(*self.bad_write())
        listed = self.operator.changes()
        assert (listed.changes, [refusal.code for refusal in listed.refusals]) == ([], ["invalid"])
