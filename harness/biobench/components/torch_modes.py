"""Torch modules are scored in `eval()` mode, and left as they were. This never imports torch."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any

import wrapt

_blocks: list[tuple[ExitStack, ExitStack]] = []  # what the running `evaluating_all` will undo


def is_torch_module(thing: Any) -> bool:
    """Of a class or an instance."""
    bases = (thing if isinstance(thing, type) else type(thing)).__mro__
    return any(base.__module__ == "torch.nn.modules.module" for base in bases)


@contextmanager
def evaluating(module: Any) -> Iterator[None]:
    # Each layer's, as some may be held in eval() while the others train.
    modes = [(each, each.training) for each in module.modules() if hasattr(each, "training")]
    if not any(was_training for _, was_training in modes):
        yield
        return
    with suppress(NotImplementedError):  # an exported module has its mode built in
        module.eval()
    try:
        yield
    finally:
        with suppress(NotImplementedError):
            module.train(modes[0][1])  # which may do more than set a flag, as LoRA's layers do
        for each, was_training in modes:
            each.training = was_training


@contextmanager
def evaluating_all(component: Any) -> Iterator[None]:
    """Every module that is used in this block, wherever it is kept."""
    _await_torch()
    if _blocks or getattr(component, "evaluates_itself", False):
        yield
        return
    with ExitStack() as modes, ExitStack() as hooks:  # the hooks go first
        _blocks.append((modes, hooks))
        hooks.callback(_blocks.clear)
        if torch := sys.modules.get("torch"):
            # A scripted one shows nothing of a call like net.forward(x).
            for module in _modules_held_by(component):
                modes.enter_context(evaluating(module))
            _intercept(torch)
        yield


@cache
def _await_torch() -> None:
    """For a method that imports it on its first call."""
    if "torch" not in sys.modules:
        wrapt.register_post_import_hook(_intercept, "torch")


def _intercept(torch: Any) -> None:
    """A module goes into `eval()` when it is called, or when it asks for its own mode."""
    if not _blocks:
        return
    ((modes, hooks),) = _blocks

    def switch(module: Any, *_: Any) -> None:
        if not switching:
            switching.append(module)
            try:
                if getattr(module, "training", False):
                    modes.enter_context(evaluating(module))
            finally:
                switching.clear()

    def mode(module: Any) -> bool:
        if "training" not in vars(module):  # a scripted one keeps it elsewhere
            raise AttributeError("training")
        if vars(module)["training"]:
            switch(module)
        return vars(module)["training"]

    def set_mode(module: Any, is_training: bool) -> None:
        vars(module)["training"] = is_training

    switching: list[Any] = []
    hooks.enter_context(torch.nn.modules.module.register_module_forward_pre_hook(switch))
    torch.nn.Module.training = property(mode, set_mode)
    hooks.callback(delattr, torch.nn.Module, "training")


def _modules_held_by(component: Any) -> list[Any]:
    held = [component, *getattr(component, "__dict__", {}).values()]
    for function in [*held, *vars(type(component)).values()]:
        if inspect.ismethod(function):
            held.append(function.__self__)
        elif inspect.isfunction(function):
            held += map(function.__globals__.get, function.__code__.co_names)
            with suppress(ValueError):  # a variable that has no value yet
                held += [cell.cell_contents for cell in function.__closure__ or ()]
    module_type = sys.modules["torch"].nn.Module
    return list({id(each): each for each in held if issubclass(type(each), module_type)}.values())
