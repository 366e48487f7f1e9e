"""The engine `trial-list`: the trials that a file lists, or a dataset's owners."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

import numpy as np
from annotated_types import Interval

from biobench import (
    Block,
    Dataset,
    Design,
    InputError,
    SampleSet,
    Subjects,
    TrialList,
    read_trial_list,
    unknown,
)
from biobench_protocols.datasets.lists import below, with_samples
from biobench_protocols.engines.choosing import conditions_of
from biobench_protocols.engines.folds import fold_splits
from biobench_protocols.engines.narrowing import (
    by_subject,
    distinct,
    keeping,
    used,
    with_present_images,
    with_whole_folds,
)


@dataclass
class ListedTrials:
    trials: Path | None = None  # a file; otherwise the dataset's own list
    listed: str | None = None  # which of the dataset's lists, if it has several
    folds: Annotated[int, Interval(ge=2, le=1000)] | None = None  # consecutive parts of the file
    subjects: Subjects = field(default_factory=Subjects)
    conditions: dict[str, list[str]] = field(default_factory=dict)
    separate_views: bool = False  # a fold's threshold comes only from the folds of its own view

    @property
    def folder(self) -> Path | None:
        return self.trials.parent if self.trials else None

    def design(self, dataset: Dataset, with_images: bool) -> Design:
        found = self._from_file(self.trials, dataset) if self.trials else self._own(dataset)
        gaps = list(found.remarks)
        if self.subjects != Subjects():
            if not all(each.subject for each in found.sets):
                raise InputError("'subjects' chooses by name, and its list names no subjects")
            if self.trials and (
                fault := self.subjects.fault("subjects", {s.subject for s in found.sets})
            ):
                raise InputError(fault)
            found = keeping(found, np.array([each.subject in self.subjects for each in found.sets]))
        if with_images:
            found = (with_whole_folds if self.trials else with_present_images)(found, gaps)

        sets, blocks = found.sets, found.blocks
        if len({block.fold for block in blocks}) == 1:
            blocks = [replace(block, fold=None) for block in blocks]
        _refuse_contradictions(sets, blocks)
        probes = (sets[at].samples[0] for block in blocks for at in distinct(block.probes))
        conditions, empty = conditions_of(self.conditions, probes)
        untrainable, splits = _why_nobody_trains(sets, blocks), []
        for numbers in self._fold_groups(sets, blocks):
            splits += fold_splits(blocks, numbers, trains=not untrainable)
        return Design(sets, blocks, splits, found.searches, conditions, gaps, untrainable, empty)

    def _own(self, dataset: Dataset) -> TrialList:
        if not dataset.lists:
            raise InputError("its dataset has no list of its own; name a file as 'trials'")
        if self.folds:
            raise InputError("'folds' cuts the file 'trials'; a dataset's list has its own folds")
        name = self.listed or next(iter(dataset.lists))
        if name not in dataset.lists:
            raise unknown("list", name, dataset.lists)
        return dataset.lists[name]()

    def _from_file(self, path: Path, dataset: Dataset) -> TrialList:
        found = read_trial_list(path, self.folds)
        return (
            below(found, dataset.folder) if dataset.folder else with_samples(found, dataset.samples)
        )

    def _fold_groups(self, sets: Sequence[SampleSet], blocks: Sequence[Block]) -> list[list[int]]:
        """The numbers of the blocks, in groups whose folds choose each other's thresholds."""
        groups = defaultdict(list)
        for number, block in enumerate(blocks):
            if block.fold is not None:
                groups[sets[block.probes[0]].view if self.separate_views else ""].append(number)
        for view, numbers in groups.items():
            if len({blocks[number].fold for number in numbers}) < 2:
                raise InputError(f"'{view}' has one fold, and no other to take a threshold from")
        return list(groups.values())


def _refuse_contradictions(sets: Sequence[SampleSet], blocks: Sequence[Block]) -> None:
    for block in blocks if _are_named(sets, blocks) else ():
        if block.genuine is not None and (wrong := block.genuine != by_subject(sets, block)).any():
            first, second = (sets[at].id for at in block.pairs()[np.argmax(wrong)])
            raise InputError(f"the label of '{first}' and '{second}' contradicts their subjects")


def _why_nobody_trains(sets: Sequence[SampleSet], blocks: Sequence[Block]) -> str:
    """Nothing, if the other folds can."""
    if not blocks or blocks[0].fold is None:
        return "has no folds, and so nobody to train on"
    if not _are_named(sets, blocks):
        return "names no subjects, so its folds may share some"
    fold_of: dict[str, int | None] = {}
    for block in blocks:
        for subject in sorted({sets[at].subject for at in used([block])}):
            if fold_of.setdefault(subject, block.fold) != block.fold:
                return f"has folds that share subjects, such as {subject}"
    return ""


def _are_named(sets: Sequence[SampleSet], blocks: Sequence[Block]) -> bool:
    return all(sets[at].subject for at in used(blocks))
