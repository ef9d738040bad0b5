"""What the commands about one upstream look up."""

from typing import TYPE_CHECKING

from checkrein.cli.common.options import locations, open_app
from checkrein.errors import NotFound

if TYPE_CHECKING:
    from checkrein.targets.upstream.config import UpstreamConfig
    from checkrein.targets.upstream.oauth.logins import Logins


def upstream_named(name: str) -> "UpstreamConfig":
    from checkrein.app.config import load_config

    configured: dict[str, UpstreamConfig] = load_config(locations().config).section("upstreams")
    if name not in configured:
        others = f"It has {', '.join(configured)}." if configured else "Is --config or CHECKREIN_CONFIG set?"
        raise NotFound(f"The configuration has no [upstreams.{name}]. {others}")
    return configured[name]


def open_logins(*, create: bool) -> "Logins":
    from checkrein.targets.upstream.oauth.logins import Logins

    app = open_app(create=create)
    app.check_key()
    return Logins(app.store, app.sealer)
