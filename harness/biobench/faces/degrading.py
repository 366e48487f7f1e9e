"""Degradations as the user names them, such as `blur=1,2,4`, and at work on a photo."""

import hashlib
import inspect
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from biobench.components.registry import Registered, registry
from biobench.components.settings import as_sweeps
from biobench.core.contracts import Array, Face
from biobench.core.digests import digest
from biobench.core.errors import ComponentError, InputError, unknown
from biobench.core.parameters import is_plain, parameters_of, recorded
from biobench.core.vectors import as_array

MAX_DEGRADATIONS = 200

Degradations = str | Iterable[str] | Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Degrader:
    """A degradation with its arguments, for use in any process."""

    entry: Registered
    arguments: dict[str, Any]  # the severity, and then those that differ from their defaults

    @property
    def name(self) -> str:
        return self.entry.component.name

    @property
    def guests(self) -> tuple[Registered, ...]:
        return () if self.entry.own_package else (self.entry,)

    def recorded(self) -> dict[str, Any]:
        return {name: recorded(value) for name, value in self.arguments.items()}

    def key(self) -> str:
        return digest(self.name, self.recorded(), self.entry.source_digest())

    def applied(self, photo: Face) -> Array:
        # The same numbers at each severity, so that a curve shows the severity alone.
        seed = int.from_bytes(hashlib.sha256(photo.image.tobytes()).digest())
        copy = Face(photo.image.copy(), photo.landmarks.copy())
        image = as_array(
            self.entry.build(**self.arguments).degrade(copy, np.random.default_rng(seed))
        )
        if (image.dtype, image.shape) != (np.uint8, photo.image.shape):
            raise ComponentError(
                f"it returned {image.dtype} {image.shape}, not uint8 {photo.image.shape}"
            )
        return np.ascontiguousarray(image)


def degraders(given: Degradations) -> list[Degrader]:
    """From text such as "blur=1,2" or "masks=1 colour=white", several, or {"blur": [1, 2]}."""
    found = {}
    for text in as_texts(given):
        for degrader in _parsed(str(text)):
            found[digest(degrader.name, degrader.recorded())] = degrader
            if len(found) > MAX_DEGRADATIONS:
                raise InputError(f"a run takes at most {MAX_DEGRADATIONS} degradations")
    return list(found.values())


def as_texts(given: Degradations) -> Iterable[str]:
    if isinstance(given, Mapping):
        return [f"{name}={','.join(map(str, own))}" for name, own in as_sweeps(given).items()]
    return [given] if isinstance(given, str) else given


def degrader_of(entry: Registered, values: Mapping[str, Any]) -> Degrader:
    """`values` has the severity, and any other arguments."""
    name, parameters, arguments = entry.component.name, parameters_of(entry.load()), {}
    for key in values.keys() - parameters.keys():
        raise unknown(f"parameter of {name}", key, list(parameters)[1:])
    for position, (key, parameter) in enumerate(parameters.items()):
        if key in values:
            value = parameter.convert(f"{name} {key}" if position else name, values[key])
            if not (position and is_plain(value) and value == parameter.default):
                arguments[key] = value
        elif not position or parameter.default is inspect.Parameter.empty:
            raise InputError(f"{name} needs a value for {key}")
    return Degrader(entry, arguments)


def _parsed(text: str) -> Iterator[Degrader]:
    first, *others = re.sub(r"\s*([,=])\s*", r"\1", text.replace("−", "-")).split() or [""]
    name, equals, severities = first.partition("=")
    entry = registry().find(name, "degradation")
    target = entry.load()
    if not (parameters := parameters_of(target)):
        raise InputError(f"{name} has no severity; that is the first argument of its constructor")
    usual = getattr(target, "severities", ())
    axes = {next(iter(parameters)): severities.split(",") if equals else usual}
    for other in others:
        key, _, values = other.partition("=")
        if key not in parameters and key in {
            e.component.name for e in registry().of("degradation")
        }:
            raise InputError(f"degradation '{text}': give {key} by itself, with another --degrade")
        if key in axes:
            raise InputError(f"degradation '{text}' gives {key} twice")
        axes[key] = values.split(",")
    if "=" in severities or not all(len(own) and "" not in own for own in axes.values()):
        raise InputError(
            f"degradation '{text}': write it like blur=1,2,4, and give each degradation by itself"
        )
    for combination in itertools.product(*axes.values()):
        yield degrader_of(entry, dict(zip(axes, combination, strict=True)))
