"""Coding agents' shell commands and file edits."""

from collections.abc import Sequence

from checkrein.app.plugin import Plugin
from checkrein.changes.target import Target
from checkrein.hooks.config import HooksConfig


class WorkspacesPlugin(Plugin[HooksConfig]):
    settings_type = HooksConfig

    def targets(self, settings: HooksConfig) -> Sequence[Target]:
        from checkrein.targets.workspace.target import WorkspaceTarget

        return [WorkspaceTarget(self.host.content, settings)]
