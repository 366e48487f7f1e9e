"""The engine `gallery-query`: every probe against every test subject's enrolled images."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from biobench import (
    MAX_TRIALS,
    Array,
    Block,
    Count,
    Dataset,
    Design,
    InputError,
    Sample,
    SampleSet,
    Split,
    Subjects,
    name_order,
    some,
)
from biobench_protocols.engines.choosing import (
    absent_views,
    conditions_of,
    dealt,
    first_of_each,
    samples_in,
    shuffled,
    with_view,
)

_TRAINING_PARTS = 4


@dataclass
class GalleryQuery:
    subjects: Subjects = field(default_factory=Subjects)
    seed: int = 0
    gallery: str = "*"
    enrol: Literal["first", "all"] | None = None  # of a subject's images that `gallery` matches
    conditions: dict[str, list[str]] = field(default_factory=dict)
    impostors: Count | None = None  # for each probe; by default all
    training_subjects: Subjects | None = None
    training_views: list[str] = field(default_factory=list)

    def design(self, dataset: Dataset, with_images: bool) -> Design:
        gallery, probes, left_out = self._enrolled(dataset, self.subjects)
        gaps = absent_views(dataset.samples, [self.gallery, *self._probe_views()])[:1]
        if gaps and not probes:
            raise InputError(gaps[0])
        if len(gallery) < 2 or not probes:
            raise InputError(
                f"it needs two subjects with a '{self.gallery}' image, and a probe; the data has "
                f"{len(gallery)} such subjects and {len(probes)} probes"
            )
        conditions, empty = conditions_of(self.conditions, probes)
        tested = [*gallery.values(), *map(SampleSet.of, probes)]
        training, pairs, parts = self.training_pairs(dataset)
        untrainable = "has no training subjects; use a -heldout protocol"
        if self.training_subjects:
            untrainable = "lacks its training subjects in this copy of the data"
        return Design(
            sets=tested + training,
            blocks=[self._trials(list(gallery), probes)],
            splits=[Split(eval=[0], training=pairs + len(tested), parts=parts)],
            searches=True,
            conditions=conditions,
            gaps=left_out,
            unmatched=gaps + empty + absent_views(dataset.samples, self.training_views)[:1],
            untrainable=untrainable,
        )

    def named_by(self, trials: pd.DataFrame) -> Dataset | None:
        """Lots cannot be drawn again, as some subjects may be in no trial."""
        return None if self.impostors else Dataset(samples_in(trials, self.gallery))

    def training_samples(self, dataset: Dataset, part: str) -> list[tuple[str, Sample]]:
        if not (self.training_subjects and self.training_views):
            raise InputError(
                "it has no training subjects and views; use a -heldout or -dev protocol"
            )
        training = [s for s in dataset.samples if s.subject in self.training_subjects]
        if shared := sorted({s.subject for s in training if s.subject in self.subjects}):
            raise InputError(f"in both training and test: subject {some(shared)}")
        tested = [s for s in dataset.samples if s.subject in self.subjects]
        views = [
            (view, sample)
            for view in self.training_views
            for sample in first_of_each(
                with_view(training if part == "train" else tested, [view])
            ).values()
        ]
        if not views:
            raise InputError(f"the data has no {part} subjects")
        return views

    def _probe_views(self) -> list[str]:
        return [view for views in self.conditions.values() for view in views] or ["*"]

    def _enrolled(
        self, dataset: Dataset, subjects: Subjects
    ) -> tuple[dict[str, SampleSet], list[Sample], list[str]]:
        """Each subject's set, the probes, and messages on what is left out."""
        samples = [sample for sample in dataset.samples if sample.subject in subjects]
        matches = defaultdict(list)
        for sample in with_view(samples, [self.gallery]):
            matches[sample.subject].append(sample)
        is_pattern = self.gallery != "*" and bool(set(self.gallery) & set("*?["))
        takes_all = self.enrol == "all" or (self.enrol is None and is_pattern)
        gallery = {
            subject: SampleSet(f"{subject}/{self.gallery}", own)
            if takes_all and len(own) > 1
            else SampleSet.of(own[0])
            for subject, own in matches.items()
        }
        enrolled = {sample.id for each in gallery.values() for sample in each.samples}
        found = with_view(samples, self._probe_views())
        probes = [s for s in found if s.subject in gallery and s.id not in enrolled]

        gaps = []
        if unenrolled := sorted({s.subject for s in found} - gallery.keys(), key=name_order):
            gaps.append(f"left out, for having no '{self.gallery}' image: {some(unenrolled)}")
        several = [subject for subject, own in matches.items() if len(own) > 1]
        if several and not (takes_all or self.enrol or self.gallery == "*"):
            gaps.append(
                f"only the first '{self.gallery}' image of {some(several)} is enrolled; "
                'set enrol = "all" to pool them, or enrol = "first"'
            )
        return gallery, probes, gaps

    def _trials(self, subjects: list[str], probes: list[Sample]) -> Block:
        size = min(len(subjects), (self.impostors or len(subjects)) + 1)
        positions = len(subjects) + np.arange(len(probes))
        if size == len(subjects):
            return Block(np.arange(size), positions, crossed=True)
        if size * len(probes) > MAX_TRIALS:
            raise InputError(
                f"it would draw {size * len(probes):,} trials, and the limit is {MAX_TRIALS:,}; "
                "give fewer 'impostors', or leave that key out to compare with all"
            )
        return Block(self._by_lot(subjects, probes, size).ravel(), positions.repeat(size))

    def _by_lot(self, subjects: list[str], probes: list[Sample], size: int) -> Array:
        """For each probe, a row of `size` positions in the gallery.

        The subjects are dealt into that many hands. A probe meets its mate, and one by lot from
        each other hand, so that nothing in the list marks the mate out.
        """
        seat = {subject: at for at, subject in enumerate(shuffled(subjects, self.seed))}
        hands = np.arange(size)
        hand_sizes = np.bincount(np.arange(len(subjects)) % size)
        # Unlike its distributions, a generator's raw bits are the same in every version of numpy.
        lots = np.random.PCG64(self.seed % 2**64).random_raw((len(probes), size)) >> 1
        place_in_hand = lots.astype(np.int64) % hand_sizes
        seats = hands + size * place_in_hand
        mates = np.array([seat[probe.subject] for probe in probes])
        seats[np.arange(len(probes)), mates % size] = mates
        subject_in_seat = np.argsort([seat[subject] for subject in subjects])
        return np.sort(subject_in_seat[seats], axis=1)

    def training_pairs(self, dataset: Dataset) -> tuple[list[SampleSet], Array, Array]:
        """Each training probe with its own enrolled set, and with another subject's."""
        probes_of = defaultdict(list)
        if self.training_subjects:
            gallery, probes, _ = self._enrolled(dataset, self.training_subjects)
            for probe in probes:
                probes_of[probe.subject].append(probe)
        if len(probes_of) < 2:
            return [], np.empty((0, 2), int), np.empty(0, int)

        sets = [gallery[subject] for subject in probes_of] + [*map(SampleSet.of, probes)]
        position = {each.id: index for index, each in enumerate(sets)}
        hands = dealt(probes_of, min(_TRAINING_PARTS, len(probes_of) // 2), self.seed)
        rows = np.array(
            [
                (position[gallery[other].id], position[probe.id], part)
                for part, hand in enumerate(hands)
                for subject, impostor in hand
                for probe in probes_of[subject]
                for other in (subject, impostor)
            ]
        )
        return sets, rows[:, :2], rows[:, 2]
