"""A user's component at work: inside its scope, and with its networks in `eval()` mode."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from biobench.components.scopes import Scope
from biobench.components.torch_modes import evaluating_all


class Guest:
    """Has the attributes of `component`."""

    def __init__(self, component: Any, scope: Scope) -> None:
        self.__wrapped__, self._scope = component, scope

    def __getattr__(self, name: str) -> Any:
        with self._scope.entered():  # it may be a property
            found = getattr(self.__wrapped__, name)
        is_method = callable(found) and not inspect.isclass(found)
        return self._watched(found, trains=name == "fit") if is_method else found

    def _watched(self, method: Callable[..., Any], trains: bool) -> Callable[..., Any]:
        @functools.wraps(method, updated=())
        def call(*arguments: Any, **named: Any) -> Any:
            with self._scope.entered():
                if trains:
                    return method(*arguments, **named)
                with evaluating_all(self.__wrapped__):
                    return method(*arguments, **named)

        return call
