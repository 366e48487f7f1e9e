"""The built-in methods. They register as any plugin does, and load when they are used."""

from collections.abc import Iterable

import click

from biobench import Component, hookimpl
from biobench_plugins import classifiers, croppers, detectors, extractors, learners, matchers, steps
from biobench_plugins.training.command import train


@hookimpl
def biobench_components() -> Iterable[Component]:
    for kind in (extractors, steps, learners, classifiers, matchers, detectors, croppers):
        yield from kind.COMPONENTS
    summary = "For small faces: two mirrored textures, whitened within subjects and fused"
    yield Component("system", "fusion", "mlbp,lpq+wccn", summary, trained_on="nothing")


@hookimpl
def biobench_commands() -> Iterable[click.Command]:
    return [train]
