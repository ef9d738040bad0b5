"""Opens Checkrein inside a Python program."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

from checkrein.api.agent import Agent
from checkrein.api.operator import Operator
from checkrein.app.installation import Installation
from checkrein.app.locations import Locations
from checkrein.auth.tokens import Principal, check_name
from checkrein.changes.runs import checked_run
from checkrein.changes.target import Target
from checkrein.journal.verify import Verification


class Client:
    """An open store. It is safe to share between threads, and each operation uses the configuration as it then is."""

    def __init__(self, installation: Installation) -> None:
        self._installation = installation

    def agent(self, name: str, *, run: str | None = None) -> Agent:
        """`run` names the task that the agent's changes belong to, so that they can be rewound together."""
        self._installation.tokens.register_agent(name)
        return Agent(self._installation, name, None if run is None else checked_run(run))

    def operator(
        self, name: str, *, role: Literal["admin", "approver", "viewer"] = "admin", groups: Sequence[str] = ()
    ) -> Operator:
        """The journal records `name` as it is given: the program vouches for who the person is."""
        check_name(name)
        return Operator(self._installation, Principal(name, role, tuple(groups)))

    def verify(self) -> Verification:
        """Checks the journal's hash chain. `problem` is None if it is sound."""
        return self._installation.verify()

    def close(self) -> None:
        self._installation.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open(
    *,
    store: str | None = None,
    config: str | os.PathLike[str] | None = None,
    key_file: str | os.PathLike[str] | None = None,
    targets: Sequence[Target] = (),
) -> Client:
    """What isn't given is found as the command line finds it, so both see the same store. `store` is a URL.

    `targets` are added to those that the configuration names.
    """
    store, config, key_file = (
        os.fspath(given) if given else os.environ.get(f"CHECKREIN_{name}") or None
        for name, given in (("STORE", store), ("CONFIG", config), ("KEY_FILE", key_file))
    )
    paths = (Path(os.path.expanduser(path)).absolute() if path else None for path in (config, key_file))
    return Client(Installation(Locations(store, *paths), targets=targets))
