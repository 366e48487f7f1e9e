"""Dev trials, which set thresholds and are never reported. Any engine can be given some."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from biobench.components.registry import registry
from biobench.core.datasets import Block, Dataset, SampleSet
from biobench.core.engines import Design, Engine, Split, Subjects
from biobench.core.errors import InputError, some
from biobench.core.names import name_order
from biobench.core.parameters import parameters_of
from biobench.protocols.schema import LIST_ENGINE, Protocol


def design_of(protocol: Protocol, dataset: Dataset, with_images: bool) -> Design:
    """The engine's, for the subjects that the protocol and the data leave to each role."""
    dev = _dev_subjects(protocol, dataset)
    keys, gaps = _keys_for_eval(protocol, dataset, dev)
    design = _designed(protocol.engine, keys, dataset, with_images)
    design = replace(design, gaps=[*design.gaps, *gaps])
    try:
        if protocol.dev_trials:
            other = _designed(LIST_ENGINE, {"trials": protocol.dev_trials}, dataset, with_images)
        elif dev:
            keys = {k: v for k, v in keys.items() if k != "training_subjects"} | {"subjects": dev}
            other = _designed(protocol.engine, keys, dataset, with_images)
        else:
            return design
    except InputError as error:
        raise type(error)(f"its dev trials: {error}") from None
    return _with_dev(design, other)


def engine_for(protocol: Protocol, dataset: Dataset) -> Engine:
    """Without the dev subjects, and with those that the data gives each role."""
    keys, _ = _keys_for_eval(protocol, dataset, _dev_subjects(protocol, dataset))
    return registry().find(protocol.engine, "engine").build(**keys)


def with_dev_last(design: Design) -> tuple[Design, int]:
    """Also returns how many blocks are reported. Each split and fold gets its own dev blocks."""
    reported = {number for split in design.splits for number in split.eval}
    is_dev = {number for split in design.splits for number in split.dev} - reported
    if not is_dev:
        return design, len(design.blocks)
    kept = [number for number in range(len(design.blocks)) if number not in is_dev]
    blocks, splits = [design.blocks[number] for number in kept], []
    for split in design.splits:
        start = len(blocks)
        for fold in dict.fromkeys(design.blocks[number].fold for number in split.eval):
            own = (design.blocks[number] for number in split.dev if number in is_dev)
            blocks += [replace(block, fold=fold, gallery=None) for block in own]
        if len(blocks) == start:
            raise InputError("some of its splits have dev trials of their own, and some have none")
        evaluated = [kept.index(number) for number in split.eval]
        splits.append(replace(split, eval=evaluated, dev=range(start, len(blocks))))
    return replace(design, blocks=blocks, splits=splits), len(kept)


def _designed(engine: str, keys: dict[str, Any], dataset: Dataset, with_images: bool) -> Design:
    return registry().find(engine, "engine").build(**keys).design(dataset, with_images)


def _dev_subjects(protocol: Protocol, dataset: Dataset) -> Subjects | None:
    if protocol.dev_subjects and protocol.dev_trials:
        raise InputError("give dev_subjects or dev_trials, not both")
    return None if protocol.dev_trials else protocol.dev_subjects or _with_role(dataset, "dev")


def _with_role(dataset: Dataset, role: str) -> Subjects | None:
    names = frozenset(subject for subject, own in dataset.roles.items() if own == role)
    return Subjects(names=names) if names else None


def _keys_for_eval(
    protocol: Protocol, dataset: Dataset, dev: Subjects | None
) -> tuple[dict[str, Any], list[str]]:
    """The engine's keys with nobody in two roles, and a message if some subjects get none."""
    keys, gaps = dict(protocol.engine_keys), list[str]()
    if not (dev or dataset.roles):
        return keys, gaps
    taken = parameters_of(registry().find(protocol.engine, "engine").load())
    if "subjects" not in taken:
        raise InputError(f"the engine {protocol.engine} has no key 'subjects' to split them by")
    keys.setdefault("subjects", Subjects())
    if training := _with_role(dataset, "train"):
        if "training_subjects" in taken:
            keys.setdefault("training_subjects", training)
        else:
            gaps.append(
                f"{len(training.names or ()):,} training subjects are left out, as the engine "
                f"{protocol.engine} trains only on the other folds"
            )
    for key, role in (("subjects", "eval"), ("training_subjects", "train")):
        if (own := keys.get(key)) is not None:
            if dataset.roles:
                names = frozenset(s for s, has in dataset.roles.items() if has == role and s in own)
                own = Subjects(names=names)
            keys[key] = _without(own, dev, dataset) if dev else own
    if dataset.samples and not any(s.subject in keys["subjects"] for s in dataset.samples):
        raise InputError("no subject is left to test: all are for dev or for training")
    return keys, gaps


def _without(subjects: Subjects, others: Subjects, dataset: Dataset) -> Subjects:
    if subjects.without is None:
        return subjects.model_copy(update={"without": others})
    if not dataset.samples:
        raise InputError("on a list, give dev_subjects or subjects.without, not both")
    every = {sample.subject for sample in dataset.samples}
    return Subjects(names=frozenset(s for s in every if s in subjects and s not in others))


def _with_dev(design: Design, dev: Design) -> Design:
    sets = list(design.sets)
    position = {each.id: at for at, each in enumerate(sets)}
    for each in dev.sets:
        if position.setdefault(each.id, len(sets)) == len(sets):
            sets.append(each)
    places = np.array([position[each.id] for each in dev.sets])
    blocks = [
        replace(block, references=places[block.references], probes=places[block.probes])
        for block in dev.blocks
    ]
    gaps = [f"dev: {gap}" for gap in (*dev.gaps, *dev.unmatched)]
    gaps += _shared(sets, design.blocks, blocks)
    numbers = range(len(design.blocks), len(design.blocks) + len(blocks))
    splits = design.splits or [Split(range(len(design.blocks)))]
    return replace(
        design,
        sets=sets,
        blocks=[*design.blocks, *blocks],
        splits=[replace(split, dev=numbers) for split in splits],
        gaps=[*design.gaps, *gaps],
    )


def _shared(sets: Sequence[SampleSet], tested: Sequence[Block], dev: Sequence[Block]) -> list[str]:
    """A message if they share people. To share a trial is refused."""
    used = [
        np.unique(np.concatenate([side for b in blocks for side in (b.references, b.probes)]))
        for blocks in (tested, dev)
    ]
    if len(common := np.intersect1d(used[0], used[1])):
        pairs = [np.concatenate([block.pairs() for block in own]) for own in (tested, dev)]
        among = [np.sort(own[np.isin(own, common).all(axis=1)], axis=1) for own in pairs]
        twice = pd.DataFrame(among[0]).merge(pd.DataFrame(among[1])).drop_duplicates()
        if len(twice):
            example = " ".join(sets[at].id for at in twice.iloc[0])
            raise InputError(f"{len(twice):,} dev trials are tested too, such as '{example}'")
    first, second = ({sets[at].subject or sets[at].id for at in own} for own in used)
    if both := sorted(first & second, key=name_order):
        return [
            f"its dev and test trials share {some(both)}, so a threshold may suit the test trials "
            "better than it would new people"
        ]
    return []
