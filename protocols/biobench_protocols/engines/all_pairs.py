"""The engine `all-pairs`: every sample against every other, once."""

from dataclasses import dataclass, field

import numpy as np

from biobench import (
    Block,
    Dataset,
    Design,
    InputError,
    Sample,
    SampleSet,
    Split,
    Subjects,
    some,
    unknown,
)
from biobench_protocols.datasets.lists import is_file
from biobench_protocols.engines.choosing import absent_views, with_view
from biobench_protocols.engines.gallery_query import GalleryQuery


@dataclass
class AllPairs:
    subjects: Subjects = field(default_factory=Subjects)
    views: list[str] = field(default_factory=lambda: ["*"])
    listed: str | None = None  # only the images in this one of the dataset's lists
    training_subjects: Subjects | None = None
    seed: int = 0

    def design(self, dataset: Dataset, with_images: bool) -> Design:
        every = _of_a_list(dataset, self.listed) if self.listed else dataset.samples
        if not all(sample.subject for sample in every):
            raise InputError("its data names no subjects, so nobody knows which pairs are genuine")
        samples, gaps = [s for s in with_view(every, self.views) if s.subject in self.subjects], []
        if with_images and self.listed:
            missing = {s.id for s in samples if s.encoded is None and not is_file(s.path)}
            samples = [sample for sample in samples if sample.id not in missing]
            gaps = [f"its trials go without {some(sorted(missing))}"] if missing else []
        unmatched = absent_views(every, self.views)[:1]
        if len(samples) < 2:
            raise InputError(unmatched[0] if unmatched else "it needs two images or more")

        trainer = GalleryQuery(training_subjects=self.training_subjects, seed=self.seed)
        training, pairs, parts = trainer.training_pairs(
            Dataset(with_view(every, self.views)) if self.training_subjects else dataset
        )
        return Design(
            sets=[*map(SampleSet.of, samples), *training],
            blocks=[Block.among(np.arange(len(samples)))],
            splits=[Split(eval=[0], training=pairs + len(samples), parts=parts)],
            gaps=gaps,
            unmatched=unmatched,
        )


def _of_a_list(dataset: Dataset, name: str) -> list[Sample]:
    if name not in dataset.lists:
        raise unknown("list", name, dataset.lists)
    sets = dataset.lists[name]().sets
    return list({sample.id: sample for each in sets for sample in each.samples}.values())
