"""Opens the forge that a pull request is on."""

from checkrein.targets.forges.address import ForgeKind, PullAddress
from checkrein.targets.forges.config import ForgeConfig
from checkrein.targets.forges.forge import Forge
from checkrein.targets.forges.gitea import Gitea
from checkrein.targets.forges.github import GitHub

FORGES: dict[ForgeKind, type[Forge]] = {"github": GitHub, "gitea": Gitea}


def open_forge(address: PullAddress, config: ForgeConfig | None, **overrides: str | bool | None) -> Forge:
    """Without a configuration, the token comes from the usual variables."""
    config = config or ForgeConfig(url=address.site, repositories=[address.repository])
    given = {name: value for name, value in overrides.items() if value}
    return FORGES[address.kind](address, config.model_copy(update=given))
