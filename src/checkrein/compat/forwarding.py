"""Makes the import paths in `moved` work, without a file for each."""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from checkrein.compat.moved import MODULES, NAMES

_FORWARDED = {f"checkrein.{path.partition(':')[0]}" for path in (*MODULES, *NAMES)}


def _find_moved(old_module: str, name: str) -> object:
    old = old_module.removeprefix("checkrein.")
    module, _, new_name = NAMES.get(f"{old}:{name}", f"{MODULES.get(old, '')}:{name}").partition(":")
    if module and not name.startswith("_") and hasattr(found := import_module(f"checkrein.{module}"), new_name):
        return getattr(found, new_name)
    raise AttributeError(f"module {old_module!r} has no attribute {name!r}")


class _Loader(SourceFileLoader):
    """Gives a module a `__getattr__`. One that is gone has no path, and nothing else."""

    def exec_module(self, module: ModuleType) -> None:
        if self.path:
            super().exec_module(module)
        vars(module)["__getattr__"] = partial(_find_moved, module.__name__)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _FORWARDED:
            return None
        spec = PathFinder.find_spec(name, path) or ModuleSpec(name, None)
        spec.loader = _Loader(name, spec.origin or "")
        return spec


def forward_old_paths() -> None:
    sys.meta_path.insert(0, _Finder())
