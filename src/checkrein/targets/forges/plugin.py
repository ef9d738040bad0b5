"""Reviews on the pull requests of GitHub and Gitea."""

from collections.abc import Sequence
from typing import ClassVar

from checkrein.app.plugin import Plugin
from checkrein.changes.target import Target
from checkrein.targets.forges.config import ForgeConfig


class ForgesPlugin(Plugin[dict[str, ForgeConfig]]):
    settings_type = dict[str, ForgeConfig]
    commands: ClassVar = {
        "review post": "checkrein.targets.forges.commands.post:post",
        "review history": "checkrein.targets.forges.commands.history:history",
        "review dismiss": "checkrein.targets.forges.commands.dismiss:dismiss",
        "eval feedback": "checkrein.targets.forges.commands.feedback:feedback",
        "review withdraw": "checkrein.targets.forges.commands.withdraw:withdraw",
    }
    reserved_names = ("submit_review",)

    def targets(self, settings: dict[str, ForgeConfig]) -> Sequence[Target]:
        """Even with no section, since `review post` needs none, and what it posts can be undone."""
        from checkrein.targets.forges.target import Reviews

        return [Reviews(settings, self.host.store)]
