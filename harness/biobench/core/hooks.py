"""The hook specification: all that a plugin can add to biobench."""

from __future__ import annotations  # or `inspect` fails on what only type checkers import

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import pluggy

if TYPE_CHECKING:
    from pathlib import Path

    import click

    from biobench.core.datasets import Download

hookspec = pluggy.HookspecMarker("biobench")
hookimpl = pluggy.HookimplMarker("biobench")

Method = Literal["extractor", "step", "learner", "classifier", "matcher", "normaliser", "fuser"]
OnPhotos = Literal["detector", "cropper", "degradation"]
Kind = Literal[Method, "system", OnPhotos, "engine", "dataset", "protocol", "suite", "reported"]


@dataclass(frozen=True)
class Reference:
    """A publication, from which the site writes a citation and its BibTeX."""

    authors: str  # as in BibTeX: "Ada Lovelace and Charles Babbage"
    title: str
    venue: str  # a journal if there is a `volume`, and otherwise a conference or a publisher
    year: int
    volume: int | None = None
    pages: str = ""
    doi: str = ""
    is_proceedings: bool = True


@dataclass(frozen=True)
class Component:
    """A named part. Its parameters are the annotated arguments of `target`, with their defaults."""

    kind: Kind
    name: str
    target: Any  # a class or function, or "module:name"; a TOML file's Path; a system as typed
    summary: str = ""
    citation: str = ""
    trained_on: str | None = None  # "nothing" for no outside data; None for unknown
    generator: Any = None  # for a dataset that needs no download: like `target`, fills a folder
    download: Download | None = None  # for a dataset that `data fetch` can get
    description: str = ""  # a few sentences for the site
    references: Sequence[Reference] = field(default=(), compare=False)
    source: str = ""  # of a dataset: where to get it
    licence: str = ""  # of a dataset


@hookspec
def biobench_components() -> Iterable[Component]:
    """Return the plugin's components."""
    raise NotImplementedError


@hookspec
def biobench_commands() -> Iterable[click.Command]:
    """Return commands to add to the command line."""
    raise NotImplementedError


@hookspec
def biobench_show_results(results: Sequence[Any], points: Any) -> None:
    """Present the `Result`s of a run on the command line, at the `OperatingPoints` asked for."""


@hookspec
def biobench_write_study(results: Sequence[Any], points: Any, folder: Path) -> None:
    """Write the tables and plots of a run with degradations."""
