"""Keeps the earlier names of methods, keywords and fields working, for callers and for subclasses."""

from collections.abc import Callable
from functools import wraps
from operator import attrgetter
from typing import Any, TypeVar, cast

Class = TypeVar("Class", bound=type[Any])
Function = TypeVar("Function", bound=Callable[..., Any])


def renamed_methods(**new_by_old: str) -> Callable[[Class], Class]:
    """Whichever of a method's two names a subclass overrides, both then lead to the override."""

    def join(cls: type[Any]) -> None:
        for old, new in new_by_old.items():
            for given, other in ((new, old), (old, new)):
                if given in vars(cls) and other not in vars(cls):
                    setattr(cls, other, vars(cls)[given])

    def decorate(base: Class) -> Class:
        def on_subclass(cls: type[Any], /, **options: Any) -> None:
            for parent in cls.__mro__:  # A mixin may bring the override.
                join(parent)
            super(base, cls).__init_subclass__(**options)  # type: ignore[arg-type]

        join(base)
        base.__init_subclass__ = classmethod(on_subclass)  # type: ignore[assignment]
        return base

    return decorate


def renamed_keywords(**new_by_old: str) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        @wraps(function)
        def with_old_keywords(*arguments: Any, **keywords: Any) -> Any:
            for old in new_by_old.keys() & keywords.keys():
                keywords[new_by_old[old]] = keywords.pop(old)
            return function(*arguments, **keywords)

        vars(with_old_keywords)["new_by_old"] = new_by_old
        return cast(Function, with_old_keywords)

    return decorate


def renamed_fields(**new_by_old: str) -> Callable[[Class], Class]:
    """For a frozen dataclass. The old name works as a keyword, also in `replace`, and as an attribute."""

    def decorate(cls: Class) -> Class:
        cls.__init__ = renamed_keywords(**new_by_old)(cls.__init__)
        for old, new in new_by_old.items():
            setattr(cls, old, property(attrgetter(new)))
        return cls

    return decorate
