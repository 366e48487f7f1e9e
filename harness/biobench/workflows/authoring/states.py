"""What a method could remember outside its own object, so that a check can name it."""

import inspect
import sys
from collections.abc import Iterator
from typing import Any

from biobench.components.sources import users_modules
from biobench.components.systems import Stage
from biobench.core.digests import object_digest


def state_of(stage: Stage) -> dict[str, str]:
    """A digest for each variable, class attribute and cache in the user's modules."""
    with stage.entry.scope().entered():
        home = type(inspect.unwrap(stage.build())).__module__
        modules = [sys.modules[name] for name in {home, *users_modules()} if name in sys.modules]
        return {name: object_digest(value) for each in modules for name, value in _variables(each)}


def _variables(module: Any) -> Iterator[tuple[str, Any]]:
    for name, value in list(vars(module).items()):
        if name.startswith("__") or inspect.ismodule(value):
            continue
        if inspect.isclass(value) and value.__module__ == module.__name__:
            for attribute, held in vars(value).items():
                if not attribute.startswith("__"):
                    yield _described(f"{name}.{attribute}", held, "class attribute")
        elif not inspect.isclass(value):
            yield _described(name, value, "module variable")


def _described(name: str, value: Any, kind: str) -> tuple[str, Any]:
    if hasattr(type(value), "cache_info"):
        return f"the cache of {name}()", tuple(value.cache_info())
    if inspect.isfunction(value):
        return f"a default argument of {name}()", (value.__defaults__, value.__kwdefaults__)
    return f"the {kind} {name}", value
