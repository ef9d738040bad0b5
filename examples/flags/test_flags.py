"""Checks that the flags keep Checkrein's promises. Run it with: pytest test_flags.py"""

import json

import flags
import pytest

from checkrein.testing import TargetContract


class TestFlags(TargetContract):
    @pytest.fixture
    def target(self, tmp_path, monkeypatch):
        monkeypatch.setattr(flags, "FILE", tmp_path / "flags.json")
        flags.FILE.write_text('{"beta": {"enabled": true, "percent": 10}}')
        return flags.flags

    def write(self, step):
        return "set_flag", {"name": "beta", "enabled": True, "percent": 70 + step}

    def bad_write(self):
        return "set_flag", {"name": "beta", "enabled": True, "percent": 101}

    def state(self):
        return json.loads(flags.FILE.read_text())

    def edit_by_hand(self):
        flags.FILE.write_text('{"beta": {"enabled": true, "percent": 99}}')
