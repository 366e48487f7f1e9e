"""A protocol on one copy of its data, in the numbers that tasks work with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from biobench.core.datasets import Block, Dataset, SampleSet
from biobench.core.engines import Design, Split, Subjects
from biobench.core.errors import ComponentError, InputError, describe, some
from biobench.protocols.groups import groups_among, unknown_attributes
from biobench.protocols.layout import Images, Layout, lay_out
from biobench.protocols.published import compared, facts
from biobench.protocols.record import ProtocolRecord
from biobench.protocols.schema import Protocol
from biobench.protocols.sets import Members
from biobench.protocols.table import MAX_TRIALS, lacking_trials, trial_table, trials_digest
from biobench.protocols.training import Training


@dataclass(frozen=True)
class Plan:
    protocol: Protocol
    record: ProtocolRecord
    images: Images
    sets: list[SampleSet]
    members: Members
    blocks: list[Block]  # of positions in `sets`, without labels
    trials: pd.DataFrame  # in the order of the blocks
    splits: list[tuple[Training, Sequence[int]]]  # with the blocks that each tests
    untrainable: str  # why there are no splits, if there are none
    differences: list[str]  # from the published set


def make_plan(
    protocol: Protocol, dataset: Dataset, with_images: bool = True, is_partial: bool = False
) -> Plan:
    """`with_images` is False where all systems bring their own embeddings.

    A key may name what the data lacks only if that `is_partial`, or is a copy of a published set.
    """
    is_strict = not (is_partial or protocol.published)
    try:
        if is_strict:
            _check_ranges(protocol, dataset)
        design = protocol.built_engine().design(dataset, with_images)
        if is_strict:
            for fault in (*design.unmatched, *unknown_attributes(protocol.groups, design.sets)):
                raise InputError(fault)
    except InputError as error:
        raise type(error)(f"{protocol.name}: {error}") from None
    except (MemoryError, ComponentError):
        raise
    except Exception as error:
        raise ComponentError(f"the engine {protocol.engine} failed: {describe(error)}") from error
    if not 0 < (count := sum(map(len, design.blocks))) <= MAX_TRIALS:
        raise InputError(f"{protocol.name} has {count:,} trials; it needs 2 to {MAX_TRIALS:,}")
    plan = plan_of(protocol, design)
    needs = {"accuracy": ("folds", plan.record.has_folds), "rank1": ("gallery", design.searches)}
    what, has_it = needs.get(protocol.headline or "", ("", True))
    if is_strict and not has_it:
        raise InputError(
            f"{protocol.name}: the headline is {protocol.headline}, but it has no {what}"
        )
    if cause := lacking_trials(plan.trials, plan.record):
        raise InputError(f"{protocol.name}: {cause}")
    return plan


def plan_of(protocol: Protocol, design: Design) -> Plan:
    layout, trials = lay_out(design, protocol.faces), trial_table(design)
    blocks = [
        Block(layout.plain[block.references], layout.as_probe[block.probes], block.crossed)
        for block in design.blocks
    ]
    tested = [
        design.sets[at] for at in np.flatnonzero(_is_in(design.blocks, len(design.sets))).tolist()
    ]
    found = facts(design, tested, layout.images, trials_digest(trials))
    as_published, differences = compared(protocol.published, found, design)
    named = [sample for each in tested for sample in each.samples if sample.subject]
    by_subject, by_sample = groups_among(protocol.groups, named)
    record = ProtocolRecord(
        **protocol.model_dump(include=set(ProtocolRecord.model_fields) - {"groups", "headline"}),
        **{key: found[key] for key in ("fingerprint", "training_fingerprint", "trials_sha256")},
        preparation=protocol.faces.recorded(),
        as_published=as_published,
        conditions={name: list(views) for name, views in design.conditions.items() if views},
        groups=by_subject,
        sample_groups=by_sample,
        headline=protocol.headline or ("accuracy" if "fold" in trials else "eer"),
        has_folds="fold" in trials,
        has_ranks=design.searches,
        dev_folds=_dev_folds(design),
    )
    splits = _trainings(protocol.name, design.splits, layout, blocks)
    parts = layout.images, layout.sets, layout.members, blocks, trials, splits
    return Plan(protocol, record, *parts, design.untrainable, differences)


def _check_ranges(protocol: Protocol, dataset: Dataset) -> None:
    subjects = {sample.subject for sample in dataset.samples}
    for key, value in protocol.engine_keys.items():
        if subjects and isinstance(value, Subjects) and (fault := value.fault(key, subjects)):
            raise InputError(fault)


def _trainings(
    name: str, splits: Sequence[Split], layout: Layout, blocks: Sequence[Block]
) -> list[tuple[Training, Sequence[int]]]:
    subjects, names = pd.factorize(np.array([each.subject for each in layout.sets], object))
    trainings = []
    for split in splits:
        if split.training is None or split.parts is None or not len(split.training):
            return []
        training = Training.of(layout.plain[split.training], split.parts, subjects)
        is_tested = _is_in([blocks[number] for number in split.eval], len(subjects))
        if len(shared := np.intersect1d(subjects[training.rows], subjects[is_tested])):
            raise InputError(
                f"{name}: in both training and test: subject {some(sorted(names[shared]))}"
            )
        trainings.append((training, split.eval))
    return trainings


def _is_in(blocks: Sequence[Block], count: int) -> np.ndarray:
    """For each of `count` sets, whether one of the blocks has it."""
    is_in = np.zeros(count, bool)
    for block in blocks:
        is_in[block.references] = is_in[block.probes] = True
    return is_in


def _dev_folds(design: Design) -> dict[int, list[int]]:
    def folds_of(numbers: Sequence[int]) -> set[int]:
        folds = (design.blocks[number].fold for number in numbers)
        return {int(fold) for fold in folds if fold is not None}

    every = folds_of(range(len(design.blocks)))
    return {
        fold: sorted(dev)
        for split in design.splits
        if (dev := folds_of(split.dev))
        for fold in folds_of(split.eval)
        if dev != every - {fold}
    }
