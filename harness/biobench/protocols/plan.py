"""A protocol on one copy of its data, in the numbers that tasks work with."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from biobench.core.datasets import Block, Dataset, SampleSet
from biobench.core.digests import digest
from biobench.core.engines import Design, Split, Subjects
from biobench.core.errors import ComponentError, InputError, describe, some
from biobench.faces.degrading import Degrader
from biobench.protocols.dev import design_of, with_dev_last
from biobench.protocols.groups import groups_among, unknown_attributes
from biobench.protocols.layout import Images, Layout, lay_out
from biobench.protocols.published import compared, facts
from biobench.protocols.record import DegradationRecord, ProtocolRecord
from biobench.protocols.schema import Protocol
from biobench.protocols.sets import Members
from biobench.protocols.table import (
    MAX_TRIALS,
    lacking_dev_trials,
    lacking_trials,
    trial_table,
    trials_digest,
)
from biobench.protocols.training import Training


@dataclass(frozen=True)
class PlannedSplit:
    """With the numbers of its blocks. `dev` are the protocol's dev trials, or else other folds."""

    training: Training | None
    eval: Sequence[int]
    dev: Sequence[int]
    scored: Sequence[int]  # whose scores its fitted stages give: `eval`, and any dev trials


@dataclass(frozen=True)
class Plan:
    protocol: Protocol
    record: ProtocolRecord
    images: Images
    sets: list[SampleSet]
    members: Members
    blocks: list[Block]  # of positions in `sets`, without labels
    trials: pd.DataFrame  # in the order of the blocks
    dev_trials: pd.DataFrame | None  # of the last blocks, which `trials` does not have
    splits: list[PlannedSplit]
    untrainable: str  # why nobody trains, if nobody does
    differences: list[str]  # from the published set
    degraded: list["Plan"] = field(default_factory=list)  # they differ in `record` and `blocks`

    @property
    def trains(self) -> bool:
        return self.splits[0].training is not None


def make_plan(
    protocol: Protocol,
    dataset: Dataset,
    with_images: bool = True,
    is_partial: bool = False,
    degraders: Sequence[Degrader] = (),
) -> Plan:
    """`with_images` is False where all systems bring their own embeddings.

    A key may name what the data lacks only if that `is_partial`, or is a copy of a published set.
    """
    is_strict = not (is_partial or protocol.published)
    try:
        if is_strict:
            _check_ranges(protocol, dataset)
        design = design_of(protocol, dataset, with_images)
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
    plan = plan_of(protocol, design, degraders)
    needs = {
        "accuracy": ("folds", plan.record.has_folds),
        "rank1": ("gallery", design.searches),
        "hter": ("dev trials", plan.dev_trials is not None),
    }
    what, has_it = needs.get(protocol.headline or "", ("", True))
    if is_strict and not has_it:
        raise InputError(
            f"{protocol.name}: the headline is {protocol.headline}, but it has no {what}"
        )
    if cause := lacking_trials(plan.trials, plan.record):
        raise InputError(f"{protocol.name}: {cause}")
    if plan.dev_trials is not None and (cause := lacking_dev_trials(plan.dev_trials)):
        raise InputError(f"{protocol.name}: {cause}")
    return plan


def plan_of(protocol: Protocol, design: Design, degraders: Sequence[Degrader] = ()) -> Plan:
    whole, count = with_dev_last(design)
    design, dev_blocks = replace(whole, blocks=whole.blocks[:count]), whole.blocks[count:]
    layout, trials = lay_out(whole, protocol.faces, degraders, count), trial_table(design)
    dev_trials = trial_table(replace(whole, blocks=dev_blocks)) if dev_blocks else None
    blocks, *degraded_blocks = (
        [Block(layout.plain[b.references], as_probe[b.probes], b.crossed) for b in whole.blocks]
        for as_probe in (layout.as_probe, *layout.as_degraded)
    )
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
        headline=protocol.headline_for("fold" in trials, bool(dev_blocks)),
        has_folds="fold" in trials,
        has_ranks=design.searches,
        dev_folds={} if dev_blocks else _dev_folds(design),
        dev_sha256=None if dev_trials is None else trials_digest(dev_trials),
    )
    splits = _planned(protocol.name, design.splits or [Split(range(count))], layout, blocks, count)
    parts = layout.images, layout.sets, layout.members, blocks, trials, dev_trials, splits
    plan = Plan(protocol, record, *parts, design.untrainable, differences)
    records = [degraded_record(record, protocol, degrader) for degrader in degraders]
    each = zip(records, degraded_blocks, strict=True)
    return replace(
        plan,
        degraded=[replace(plan, record=r, blocks=own[:count] + blocks[count:]) for r, own in each],
    )


def degraded_record(
    clean: ProtocolRecord, protocol: Protocol, degrader: Degrader
) -> ProtocolRecord:
    entry, target = degrader.entry, degrader.entry.load()
    usual = [each for each in getattr(target, "severities", ()) if isinstance(each, int | float)]
    degradation = DegradationRecord(
        name=degrader.name,
        arguments=degrader.recorded(),
        unit=str(getattr(target, "unit", "")),
        is_worse_when_lower=len(usual) > 1 and usual[0] > usual[-1],
        source="" if entry.own_package else digest(entry.source_digest())[:10],
        detect_again=protocol.faces.detect_again,
    )
    return clean.model_copy(update={"degradation": degradation})


def _check_ranges(protocol: Protocol, dataset: Dataset) -> None:
    subjects = {sample.subject for sample in dataset.samples}
    for key, value in (protocol.engine_keys | {"dev_subjects": protocol.dev_subjects}).items():
        if subjects and isinstance(value, Subjects) and (fault := value.fault(key, subjects)):
            raise InputError(fault)


def _planned(
    name: str, splits: Sequence[Split], layout: Layout, blocks: Sequence[Block], reported: int
) -> list[PlannedSplit]:
    """Either all of them train, or none does."""
    subjects, names = pd.factorize(np.array([each.subject for each in layout.sets], object))
    planned = []
    for split in splits:
        training = None
        if split.training is not None and split.parts is not None and len(split.training):
            training = Training.of(layout.plain[split.training], split.parts, subjects)
            is_tested = _is_in([blocks[number] for number in split.eval], len(subjects))
            if len(shared := np.intersect1d(subjects[training.rows], subjects[is_tested])):
                raise InputError(
                    f"{name}: in both training and test: subject {some(sorted(names[shared]))}"
                )
        scored = [*split.eval, *(number for number in split.dev if number >= reported)]
        planned.append(PlannedSplit(training, split.eval, split.dev, scored))
    if all(split.training for split in planned):
        return planned
    return [replace(split, training=None) for split in planned]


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
