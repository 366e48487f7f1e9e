"""What a dataset's reader returns: samples, and lists of trials."""

from __future__ import annotations  # or `inspect` fails on what only type checkers import

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from biobench.core.contracts import Array, Point

DISTRACTOR = "(distractor)"  # the subject of a gallery's entry that is no probe's mate


@dataclass(frozen=True, slots=True)
class Sample:
    """One image. Its `id` is unique, and the same wherever and however the file is stored.

    `subject` is "" where it is unknown. Protocols choose images by `view`, such as "neutral_front"
    or "makeup".
    """

    id: str
    subject: str
    path: Path
    view: str = ""
    attributes: Mapping[str, str] = field(default_factory=dict)
    landmarks: Mapping[str, Point] = field(default_factory=dict)
    box: tuple[float, float, float, float] | None = None  # of the face: left, top, right, bottom
    encoded: bytes | None = None  # the image itself, where it has no file of its own
    other_ids: tuple[str, ...] = ()  # under which its source holds the very same image


@dataclass(frozen=True, slots=True)
class SampleSet:
    """Samples that are enrolled together; IJB calls it a template.

    `media` and `weights` are empty, or have an entry per sample. Samples of one medium, such as the
    frames of a video, count as much together as one photo does.
    """

    id: str
    samples: Sequence[Sample]
    media: Sequence[str] = ()
    weights: Sequence[float] = ()

    @classmethod
    def of(cls, sample: Sample) -> SampleSet:
        return cls(sample.id, (sample,))

    @property
    def subject(self) -> str:
        return self.samples[0].subject

    @property
    def view(self) -> str:
        return self.samples[0].view


@dataclass(frozen=True)
class Block:
    """Trials between sets, which are named by their positions in a list.

    The i-th reference meets the i-th probe or, if `crossed`, each probe meets every reference.
    If it is also `once`, both sides are the same sets, and a probe meets only those before it.
    """

    references: Array
    probes: Array
    crossed: bool = False
    genuine: Array | None = None  # for each trial; by default, whether the subjects agree
    fold: int | None = None
    gallery: int | None = None  # where the probes search several galleries, which one this is
    once: bool = False

    @classmethod
    def listing(cls, pairs: Array, genuine: Array | None = None, fold: int | None = None) -> Block:
        """From an (m, 2) array of references and probes."""
        return cls(pairs[:, 0], pairs[:, 1], genuine=genuine, fold=fold)

    @classmethod
    def among(cls, sets: Array) -> Block:
        """Each of these sets against each other one, once."""
        return cls(sets, sets, crossed=True, once=True)

    def __len__(self) -> int:
        if self.once:
            return len(self.probes) * (len(self.probes) - 1) // 2
        return len(self.probes) * (len(self.references) if self.crossed else 1)

    def pairs(self) -> Array:
        """An (m, 2) array with each trial's reference and probe."""
        import numpy as np

        if not self.crossed:
            return np.column_stack([self.references, self.probes])
        if self.once:
            later, earlier = np.tril_indices(len(self.probes), -1)
            return np.column_stack([self.references[earlier], self.probes[later]])
        references = np.tile(self.references, len(self.probes))
        return np.column_stack([references, np.repeat(self.probes, len(self.references))])

    def listed(self) -> Block:
        """The same trials, one by one."""
        references, probes = self.pairs().T
        return replace(self, references=references, probes=probes, crossed=False, once=False)


@dataclass(frozen=True)
class TrialList:
    """Trials that somebody has listed. The samples' files need not exist."""

    sets: Sequence[SampleSet]
    blocks: Sequence[Block]
    searches: bool = False  # each probe searches a gallery, so that there are ranks
    remarks: Sequence[str] = ()  # on how it was read, for the user


@dataclass(frozen=True)
class Dataset:
    """What a reader, `(folder: Path) -> Dataset`, returns.

    `pairs` holds (fold, id, id) for the engine `pair-folds`, and `lists` a function for each list
    that the engine `trial-list` can name. `withheld` names the subjects whose images the licence
    forbids publishing. With `folder`, the samples are whatever files a list names below it.
    `roles` says of each subject whether it is for training, dev or eval, if the data does.
    """

    samples: Sequence[Sample]
    pairs: Sequence[tuple[int, str, str]] = ()
    withheld: frozenset[str] = frozenset()
    lists: Mapping[str, Callable[[], TrialList]] = field(default_factory=dict, compare=False)
    folder: Path | None = None
    roles: Mapping[str, Literal["train", "dev", "eval"]] = field(default_factory=dict)


@dataclass(frozen=True)
class RemoteFile:
    """It is unpacked if `name` ends in .zip, .tar, .tgz or .tar.gz."""

    name: str
    url: str
    sha256: str | None = None


@dataclass(frozen=True)
class Download:
    """Where `data fetch` finds a dataset, and the terms of use that it shows."""

    terms: str
    files: tuple[RemoteFile, ...]
