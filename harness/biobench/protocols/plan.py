"""A protocol on one copy of its data, in the numbers that tasks work with."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from biobench.core.collecting import without_collecting
from biobench.core.contracts import Array
from biobench.core.datasets import DISTRACTOR, Block, Dataset, SampleSet
from biobench.core.digests import digest
from biobench.core.engines import Design, Split, Subjects
from biobench.core.errors import ComponentError, InputError, describe, some
from biobench.faces.degrading import Degrader
from biobench.protocols.census import (
    MAX_SUMMARISED,
    Labels,
    blocks_digest,
    in_order,
    is_large,
    labels_of,
    outline,
    used_sets,
)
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
    trials: pd.DataFrame  # in the order of the blocks or, with `labels`, their outline
    dev_trials: pd.DataFrame | None  # of the last blocks, which `trials` does not have
    splits: list[PlannedSplit]
    untrainable: str  # why nobody trains, if nobody does
    differences: list[str]  # from the published set
    reported: int  # how many of the blocks are; the others have the dev trials
    labels: Labels | None  # if its results are summaries; then the blocks keep their own labels
    degraded: list[Plan] = field(default_factory=list)  # they differ in `record` and `blocks`

    @property
    def trains(self) -> bool:
        return self.splits[0].training is not None

    @property
    def trial_count(self) -> int:
        return sum(map(len, self.blocks[: self.reported]))


@without_collecting()
def make_plan(
    protocol: Protocol,
    dataset: Dataset,
    with_images: bool = True,
    is_partial: bool = False,
    degraders: Sequence[Degrader] = (),
    keep_scores: bool = False,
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
    except MemoryError, ComponentError:
        raise
    except Exception as error:
        raise ComponentError(f"the engine {protocol.engine} failed: {describe(error)}") from error
    if not sum(map(len, design.blocks)):
        raise InputError(f"{protocol.name} has 0 trials; it needs at least 2")
    plan = plan_of(protocol, design, degraders, keep_scores)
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


def plan_of(
    protocol: Protocol, design: Design, degraders: Sequence[Degrader] = (), keep_scores: bool = True
) -> Plan:
    whole, count = with_dev_last(design)
    is_summarised = is_large(replace(whole, blocks=whole.blocks[:count])) and not keep_scores
    summarised = count if is_summarised else 0
    _check_size(protocol.name, whole.blocks[:summarised], whole.blocks[summarised:])
    layout = lay_out(whole, protocol.faces, degraders, count)
    whole = replace(whole, blocks=[_by_lot(block, layout.plain) for block in whole.blocks])
    design, dev_blocks = replace(whole, blocks=whole.blocks[:count]), whole.blocks[count:]
    blocks, *degraded_blocks = (
        [_numbered(b, layout.plain, as_probe, at < summarised) for at, b in enumerate(whole.blocks)]
        for as_probe in (layout.as_probe, *layout.as_degraded)
    )

    sides = [side for block in design.blocks for side in (block.references, block.probes)]
    tested = [design.sets[at] for at in used_sets(sides).tolist()]
    named = (s for each in tested for s in each.samples if s.subject not in ("", DISTRACTOR))
    by_subject, by_sample = groups_among(protocol.groups, list(named) if protocol.groups else [])
    labels = None
    if is_summarised:
        try:
            labels = labels_of(layout.sets, design, by_subject, by_sample)
            trials = outline(layout.sets, blocks[:count], labels)
        except InputError as error:
            raise InputError(f"{protocol.name}: {error}") from None
    else:
        trials = trial_table(design)
    dev_trials = trial_table(replace(whole, blocks=dev_blocks)) if dev_blocks else None
    found = facts(design, tested, layout.images, trials_digest(trials))
    as_published, differences = compared(protocol.published, found, design)
    record = ProtocolRecord(
        **protocol.model_dump(
            include=set(ProtocolRecord.model_fields), exclude={"groups", "headline", "caveat"}
        ),
        caveat=protocol.caveat_on(found["fingerprint"]),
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
        blocks_sha256=blocks_digest(design) if is_large(design) else None,
    )
    splits = _planned(protocol.name, design.splits or [Split(range(count))], layout, blocks, count)
    parts = layout.images, layout.sets, layout.members, blocks, trials, dev_trials, splits
    plan = Plan(protocol, record, *parts, design.untrainable, differences, count, labels)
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


def _by_lot(block: Block, numbers: Array) -> Block:
    """Where each pair is tried once, the sets' numbers decide which of the two is the probe."""
    if not block.once:
        return block
    sets = block.probes[np.argsort(numbers[block.probes])]
    return replace(block, references=sets, probes=sets)


def _numbered(block: Block, as_reference: Array, as_probe: Array, is_summarised: bool) -> Block:
    own = replace(block, references=as_reference[block.references], probes=as_probe[block.probes])
    if is_summarised:
        return in_order(own)
    own = own.listed() if own.once else own
    return Block(own.references, own.probes, own.crossed)


def _check_size(name: str, summarised: Sequence[Block], kept: Sequence[Block]) -> None:
    if (count := sum(map(len, summarised))) > MAX_SUMMARISED:
        raise InputError(f"{name} has {count:,} trials, and the limit is {MAX_SUMMARISED:,}")
    if (count := sum(map(len, kept))) > MAX_TRIALS:
        raise InputError(
            f"{name} has {count:,} {'dev ' * bool(summarised)}trials whose scores would all be "
            f"kept, and the limit for that is {MAX_TRIALS:,}"
        )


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
            tested = used_sets(
                [s for n in split.eval for s in (blocks[n].references, blocks[n].probes)]
            )
            if len(shared := np.intersect1d(subjects[training.rows], subjects[tested])):
                raise InputError(
                    f"{name}: in both training and test: subject {some(sorted(names[shared]))}"
                )
        scored = [*split.eval, *(number for number in split.dev if number >= reported)]
        planned.append(PlannedSplit(training, split.eval, split.dev, scored))
    if all(split.training for split in planned):
        return planned
    return [replace(split, training=None) for split in planned]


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
