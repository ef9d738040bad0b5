"""What can be said about a configuration without opening the store."""

from contextlib import suppress
from typing import Any, NoReturn, cast

from checkrein.app.config import load_config
from checkrein.app.locations import Locations
from checkrein.app.plugin import Host
from checkrein.app.plugins import Plugins, installed
from checkrein.app.services import Services
from checkrein.changes.history.notices import open_channel
from checkrein.changes.ledger import Ledger
from checkrein.changes.policy.check import dead_rules, explain
from checkrein.errors import BadInput, Unavailable
from checkrein.journal.journal import Journal
from checkrein.journal.records import Json


class _Unopened:
    def __getattr__(self, name: str) -> NoReturn:
        raise Unavailable("A plug-in used the store while the configuration was only being checked.")


def config_warnings(locations: Locations) -> list[str]:
    services = _without_a_store(locations)
    config, own_files = services.config, services.checks.own_files.files
    unusable = [number for number, url in enumerate(config.notify.urls, 1) if not open_channel(url)]
    return [
        *dead_rules(services.checks.policy, services.registry),
        *(f"Channel {number} of notify.urls isn't a URL that Apprise can send to." for number in unusable),
        *(
            warning
            for plugin in services.plugins
            for warning in plugin.warnings(config.section(plugin.name), own_files)
        ),
    ]


def explain_call(locations: Locations, call: tuple[str, str, object], records: int, *, undoable: bool) -> Json:
    services = _without_a_store(locations)
    return explain(
        services.checks.policy, services.registry, services.checks.own_files, call, records, undoable=undoable
    )


def _without_a_store(locations: Locations) -> Services:
    unopened = cast(Any, _Unopened())
    plugins = Plugins(Host(locations.config_folder, unopened, unopened, lambda: services, unopened))
    config = load_config(locations.config)
    services: Services = Services(config, unopened, Ledger(Journal(unopened)), plugins, (), locations.own_files())
    for name in installed().keys() - config.plugins if config.policy else ():
        with suppress(BadInput):
            services.registry.target(name)  # A rule may be about a tool that needs no section.
    return services
