"""A store with its key, its journal and its switch, and no configuration or plug-in."""

from contextlib import ExitStack
from typing import Self

from checkrein.app.locations import Locations
from checkrein.changes.ledger import Ledger
from checkrein.changes.switch import Switch
from checkrein.journal.journal import Journal
from checkrein.journal.keys import Keyring
from checkrein.journal.sealing import Sealer
from checkrein.store.engine import Store
from checkrein.store.migrate import migrate


class OpenStore:
    """All that an emergency stop needs, so that nothing else can delay it or stand in its way."""

    def __init__(self, locations: Locations, *, create: bool = True) -> None:
        with ExitStack() as opened:
            self.store = Store(locations.store_url(), create=create)
            opened.callback(self.store.close)
            self._keyring = Keyring(self.store, locations.key_path())
            self.is_new = migrate(self.store, create=create)
            self._keyring.create_if_new()
            self.sealer = Sealer(self._keyring)
            self.ledger = Ledger(Journal(self.sealer))
            self.switch = Switch(self.store, self.ledger)
            self._opened = opened.pop_all()

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
