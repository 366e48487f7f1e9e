"""The engine `pair-folds`: each fold of pairs is tested after training on the others."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from annotated_types import Interval

from biobench import (
    Block,
    Dataset,
    Design,
    InputError,
    Sample,
    SampleSet,
    Subjects,
    name_order,
    some,
)
from biobench_protocols.engines.choosing import (
    absent_views,
    dealt,
    first_of_each,
    samples_in,
    with_view,
)
from biobench_protocols.engines.folds import fold_splits

_Trial = tuple[int, Sample, Sample]


@dataclass
class PairFolds:
    subjects: Subjects = field(default_factory=Subjects)
    seed: int = 0
    pairs: Literal["drawn", "listed"] = "drawn"
    folds: Annotated[int, Interval(ge=2, le=100)] = 5
    reference: str = "*"
    probe: str = "*"

    classifier = "svm"

    def design(self, dataset: Dataset, with_images: bool) -> Design:
        samples = [sample for sample in dataset.samples if sample.subject in self.subjects]
        if self.pairs == "listed":
            trials, gaps = _listed(dataset, samples)
        else:
            for absent in absent_views(dataset.samples, [self.reference, self.probe]):
                raise InputError(absent)
            trials, gaps = self._drawn(samples)

        used = {sample.id: sample for _, *pair in trials for sample in pair}
        position = {name: index for index, name in enumerate(used)}
        blocks = [
            Block.listing(
                np.array([(position[a.id], position[b.id]) for _, a, b in own]), fold=fold
            )
            for fold, own in groupby(trials, key=lambda trial: trial[0])
        ]
        splits = fold_splits(blocks, range(len(blocks)), trains=True)
        return Design([*map(SampleSet.of, used.values())], blocks, splits, gaps=gaps)

    def named_by(self, trials: pd.DataFrame) -> Dataset:
        listed = trials.filter(["fold", "reference", "probe"]).to_numpy().tolist()
        return Dataset(samples_in(trials, self.reference), listed if "fold" in trials else [])

    def _drawn(self, samples: list[Sample]) -> tuple[list[_Trial], list[str]]:
        """A genuine pair per subject, and as many impostor pairs inside each fold."""
        found = [with_view(samples, [view]) for view in (self.reference, self.probe)]
        references = first_of_each(found[0])
        probes = first_of_each([s for s in found[1] if references.get(s.subject) is not s])
        if found[1] and not probes:
            raise InputError("'reference' and 'probe' choose the same images")
        subjects = references.keys() & probes.keys()
        if len(subjects) < 2 * self.folds:
            raise InputError(
                f"it needs {2 * self.folds} subjects with both a '{self.reference}' and a "
                f"'{self.probe}' image; the data has {len(subjects)}"
            )
        trials = [
            (fold, references[subject], probes[other])
            for fold, hand in enumerate(dealt(subjects, self.folds, self.seed), start=1)
            for subject, impostor in hand
            for other in (subject, impostor)
        ]

        gaps = []
        if halves := sorted(references.keys() ^ probes.keys(), key=name_order):
            gaps.append(f"left out, for having just one of their two images: {some(halves)}")
        firsts = {sample.id for sample in (*references.values(), *probes.values())}
        if spare := dict.fromkeys(s.id for s in found[0] + found[1] if s.id not in firsts):
            gaps.append(f"left out, as a subject's first image of each kind is used: {some(spare)}")
        return trials, gaps


def _listed(dataset: Dataset, samples: list[Sample]) -> tuple[list[_Trial], list[str]]:
    if not dataset.pairs:
        raise InputError("it needs the dataset's list of pairs, and there is none")
    by_id = {sample.id: sample for sample in samples}
    trials = [(f, by_id[a], by_id[b]) for f, a, b in dataset.pairs if a in by_id and b in by_id]
    folds = {fold for fold, _, _ in dataset.pairs}
    kinds = {(fold, a.subject == b.subject) for fold, a, b in trials}
    if len(folds) < 2 or len(kinds) < 2 * len(folds):
        raise InputError(
            "it needs two folds or more, each with genuine and impostor pairs; the data has the "
            f"images of {len(trials):,} of its {len(dataset.pairs):,} listed pairs"
        )
    missing = sorted({name for _, *pair in dataset.pairs for name in pair} - by_id.keys())
    gap = f"{len(dataset.pairs) - len(trials):,} pairs are left out for lack of {some(missing)}"
    return trials, [gap] if missing else []
