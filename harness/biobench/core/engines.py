"""What an engine gets, and what it returns."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pydantic import BaseModel, ConfigDict

from biobench.core.contracts import Array
from biobench.core.datasets import Block, Dataset, SampleSet
from biobench.core.errors import unknown
from biobench.core.names import name_order


class Section(BaseModel):
    """A table of a TOML file."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Subjects(Section):
    """A range in name order, ends included. Names hold where a copy of the data has gaps.

    With `names`, it has only those.
    """

    first: str | None = None
    last: str | None = None
    names: frozenset[str] | None = None
    without: Subjects | None = None

    def __contains__(self, subject: str) -> bool:
        if (self.names is not None and subject not in self.names) or subject in (
            self.without or ()
        ):
            return False
        at = name_order(subject)[0]
        return name_order(self.first or subject)[0] <= at <= name_order(self.last or subject)[0]

    def fault(self, key: str, subjects: Collection[str]) -> str | None:
        """Why it cannot mean these subjects. An end may be missing, if it fits among them."""
        orders = {name_order(subject)[0] for subject in subjects}
        for end, name in (("first", self.first), ("last", self.last)):
            if name is None or (at := name_order(name)[0]) in orders:
                continue
            fits_in = any(
                _form(at) == _form(order) or order.startswith(at.strip("_ ")) for order in orders
            )
            if not (fits_in and min(orders) < at < max(orders)):
                return f"{key}.{end}: {unknown('subject', name, subjects)}"
        for name in sorted((self.names or frozenset()).difference(subjects)):
            return f"{key}.names: {unknown('subject', name, subjects)}"
        if self.first and self.last and name_order(self.first)[0] > name_order(self.last)[0]:
            return f"{key}: '{self.first}' comes after '{self.last}'"
        if not any(subject in self for subject in subjects):
            return f"{key}: no subject is left for it"
        return None


def _form(name: str) -> str:
    return re.sub(r"\d+", "0", name)


@dataclass(frozen=True)
class Split:
    """Who trains, which blocks choose the threshold (`dev`), and which are reported (`eval`).

    `training` is an (m, 2) array of pairs of sets, none of whose subjects is in `eval`. `parts`
    has a number for each pair, and no subject is in two parts. A block that is in a split's `dev`
    and in no split's `eval` is never reported: it holds the protocol's dev trials.
    """

    eval: Sequence[int]
    dev: Sequence[int] = ()
    training: Array | None = None
    parts: Array | None = None


@dataclass(frozen=True)
class Design:
    """A protocol on one copy of its data. Without `splits`, all is reported and nobody trains."""

    sets: Sequence[SampleSet]
    blocks: Sequence[Block]
    splits: Sequence[Split] = ()
    searches: bool = False  # each probe searches a gallery, so that there are ranks
    conditions: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the probes' views
    gaps: Sequence[str] = ()  # what this copy of the data lacks
    untrainable: str = "has no training subjects"  # if nobody trains, why: "The protocol …"
    unmatched: Sequence[str] = ()  # keys that select nothing: an error, unless the data is partial


class Engine(Protocol):
    """Its constructor's annotated arguments are keys of the protocol's TOML file.

    A `Path` among them starts from that file's folder. It may also have:

    - `classifier`, the default one, which is otherwise "cosine";
    - `folder`, where the data is unless the user says otherwise;
    - `named_by(trials)`, a `Dataset` of the samples in a result's table of trials, from which
      `verify` can draw the trials again without the data, or None;
    - `training_samples(dataset, part)`, pairs of a view and a sample for `biobench train`.
    """

    def design(self, dataset: Dataset, with_images: bool) -> Design:
        """`with_images` is False where all systems bring their own embeddings."""
