"""The built-in methods. They register as any plugin does, and load when they are used."""

from collections.abc import Iterable

import click

from biobench import Component, hookimpl
from biobench_plugins import (
    classifiers,
    croppers,
    degradations,
    detectors,
    extractors,
    learners,
    matchers,
    scores,
    steps,
)
from biobench_plugins.descriptions import described
from biobench_plugins.training.command import train


@hookimpl
def biobench_components() -> Iterable[Component]:
    methods = extractors, steps, learners, classifiers, matchers, scores
    for kind in (*methods, detectors, croppers, degradations):
        yield from map(described, kind.COMPONENTS)
    summary = "For small faces: Fisher vectors and two textures, whitened within subjects and fused"
    yield Component("system", "fusion", "fisher,mlbp,lpq+wccn", summary, trained_on="nothing")


@hookimpl
def biobench_commands() -> Iterable[click.Command]:
    return [train]
