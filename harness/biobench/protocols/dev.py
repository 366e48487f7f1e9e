"""Dev trials, which set thresholds and are never reported. Any engine can be given some."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from biobench.components.registry import registry
from biobench.core.datasets import Dataset
from biobench.core.engines import Design, Engine, Subjects
from biobench.core.errors import InputError, some
from biobench.core.parameters import parameters_of
from biobench.protocols.distractors import with_distractors
from biobench.protocols.joining import joined
from biobench.protocols.schema import LIST_ENGINE, Protocol


def design_of(protocol: Protocol, dataset: Dataset, with_images: bool) -> Design:
    """The engine's, for the subjects that the protocol and the data leave to each role."""
    dev = _dev_subjects(protocol, dataset)
    keys, gaps = _keys_for_eval(protocol, dataset, dev)
    design = _designed(protocol.engine, keys, dataset, with_images)
    design = replace(design, gaps=[*design.gaps, *gaps])
    if protocol.distractors:
        design = with_distractors(design, protocol.distractors, with_images)
    try:
        if protocol.dev_trials:
            other = _of_a_list(protocol, protocol.dev_trials, dataset, with_images)
        elif dev:
            keys = {k: v for k, v in keys.items() if k != "training_subjects"} | {"subjects": dev}
            other = _designed(protocol.engine, keys, dataset, with_images)
        else:
            return design
    except InputError as error:
        raise type(error)(f"its dev trials: {error}") from None
    return joined(design, other, is_listed=bool(protocol.dev_trials))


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


def _of_a_list(protocol: Protocol, path: Path, dataset: Dataset, with_images: bool) -> Design:
    """Where the test list's paths start from its own folder, so do this one's if they can."""
    if dataset.folder and dataset.folder == getattr(protocol.built_engine(), "folder", None):
        with suppress(InputError):
            beside = replace(dataset, folder=path.parent)
            return _designed(LIST_ENGINE, {"trials": path}, beside, with_images)
    return _designed(LIST_ENGINE, {"trials": path}, dataset, with_images)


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
                others = sorted(s for s in dataset.roles if s in own and s not in names)
                if others and key in protocol.engine_keys:
                    gaps.append(f"the column split keeps {some(others)} out of '{key}'")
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
