"""What a fit left in a component, as plain arrays. Nothing is unpickled to put it back."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from biobench.core.contracts import Array
from biobench.core.digests import digest, object_digest
from biobench.core.vectors import as_array

_GENERATORS = ("Generator", "RandomState", "Random")  # a fit moves them on, but keeps nothing there
_ITSELF = ""


class NotKept(Exception):
    """The fit left something that is no array, or left nothing."""


class Unfitted:
    """A component as it is before its fit."""

    def __init__(self, component: Any) -> None:
        self._component = getattr(component, "__wrapped__", component)
        self._holders = {name: v for name, v in _held(self._component) if _has_state_dict(v)}
        self._is_explicit = _saves_itself(self._component)  # which may fail before the fit
        holders = {} if self._is_explicit else self._holders
        self._keys = {name: set(holder.state_dict()) for name, holder in holders.items()}
        self._digests = self._current_digests()

    def weights(self) -> dict[str, Any]:
        """After the fit, the arrays of an entry, from which `restore` makes the same."""
        held, now = dict(_held(self._component)), self._current_digests()
        changed = [name for name in now | self._digests if now.get(name) != self._digests.get(name)]
        arrays: dict[str, Any] = {}
        tree = {}
        for name in [_ITSELF] if self._is_explicit else changed:
            if name not in held:
                raise NotKept
            is_holder = self._holders.get(name, NotKept) is held[name]
            value = held[name].state_dict() if is_holder else held[name]
            if is_holder and name in self._keys and set(value) != self._keys[name]:
                raise NotKept  # it has gained a layer, which a new one would lack
            tree[name] = is_holder, _encoded(value, arrays)
        if not tree:
            raise NotKept
        return arrays | {"tree": json.dumps(tree)}

    def _current_digests(self) -> dict[str, str]:
        if self._is_explicit:
            return {}
        return {
            name: _digest_of(value)
            for name, value in _held(self._component)
            if type(value).__name__ not in _GENERATORS
        }


def restore(component: Any, weights: Mapping[str, Array]) -> None:
    component = getattr(component, "__wrapped__", component)
    held = dict(_held(component))
    for name, (is_holder, node) in json.loads(weights["tree"].item()).items():
        if is_holder:
            held[name].load_state_dict(_decoded(node, weights))
        else:
            setattr(component, name, _decoded(node, weights))


def _held(component: Any) -> Iterator[tuple[str, Any]]:
    """Its attributes. A torch module's own are behind its `state_dict`."""
    is_holder = _has_state_dict(component)
    if is_holder:
        yield _ITSELF, component
    for name, value in getattr(component, "__dict__", {}).items():
        if not (is_holder and name in ("training", "_parameters", "_buffers", "_modules")):
            yield name, value


def _has_state_dict(thing: Any) -> bool:
    return all(callable(getattr(type(thing), m, None)) for m in ("state_dict", "load_state_dict"))


def _saves_itself(component: Any) -> bool:
    """Whether its author wrote a `state_dict`, which then is all that there is to keep."""
    method = getattr(type(component), "state_dict", None)
    return _has_state_dict(component) and not str(method.__module__).startswith("torch.")


def _digest_of(value: Any) -> str:
    """Another module with the same weights differs too."""
    is_holder, arrays = _has_state_dict(value), dict[str, Any]()
    try:
        node = _encoded(value.state_dict() if is_holder else value, arrays)
    except NotKept:
        return object_digest(value)
    return digest(node, arrays, id(value) * is_holder)


def _encoded(value: Any, arrays: dict[str, Any]) -> list[Any]:
    kind = type(value).__name__
    if value is None or type(value) in (bool, int, float, str):
        return ["value", value]
    if type(value) in (list, tuple):
        return [kind, [_encoded(item, arrays) for item in value]]
    if kind in ("dict", "OrderedDict"):
        return ["dict", [_encoded(item, arrays) for item in value.items()]]
    is_array = type(value) is np.ndarray or isinstance(value, np.generic)
    if not (kind == "Tensor" or (is_array and not value.dtype.hasobject)):
        raise NotKept
    name = f"weights/{len(arrays)}"
    try:
        arrays[name] = as_array(value)
    except TypeError, RuntimeError:  # sparse or quantised
        raise NotKept from None
    if kind == "Tensor":
        return ["tensor", [name, str(value.dtype).removeprefix("torch."), str(value.device)]]
    return ["array" if kind == "ndarray" else "number", name]


def _decoded(node: list[Any], arrays: Mapping[str, Array]) -> Any:
    kind, content = node
    if kind == "value":
        return content
    if kind in ("array", "number"):
        return arrays[content] if kind == "array" else arrays[content][()]
    if kind == "tensor":
        import torch

        name, dtype, device = content
        return torch.from_numpy(arrays[name]).to(device, getattr(torch, dtype))
    items = [_decoded(item, arrays) for item in content]
    return dict(items) if kind == "dict" else tuple(items) if kind == "tuple" else items
