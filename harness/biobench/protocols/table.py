"""A protocol's trials as a table, with a row for each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from biobench.core.contracts import Array
from biobench.core.datasets import SampleSet
from biobench.core.digests import digest, fingerprint
from biobench.core.engines import Design
from biobench.core.vectors import distinct
from biobench.protocols.record import ProtocolRecord

MAX_TRIALS = 100_000_000  # whose scores one process may hold
NAME_COLUMNS = ("reference", "probe", "reference_subject", "probe_subject", "view")


def trial_table(design: Design) -> pd.DataFrame:
    blocks, lengths = design.blocks, [len(block) for block in design.blocks]
    person = pd.factorize(np.array([each.subject for each in design.sets], object))[0]
    references, probes, genuine = [], [], []
    for block in blocks:
        reference, probe = block.pairs().astype(np.int32).T
        references.append(reference)
        probes.append(probe)
        labels = person[reference] == person[probe] if block.genuine is None else block.genuine
        genuine.append(labels)
    columns = named_trials(design.sets, np.concatenate(references), np.concatenate(probes))
    columns["genuine"] = np.concatenate(genuine).astype(bool)
    if blocks[0].fold is not None:
        columns["fold"] = np.repeat(np.array([block.fold for block in blocks]), lengths)
    if blocks[0].gallery is not None:
        columns["gallery"] = np.repeat(np.array([b.gallery for b in blocks], np.int16), lengths)
    return pd.DataFrame(columns, copy=False)


def named_trials(sets: Sequence[SampleSet], references: Array, probes: Array) -> dict[str, Any]:
    """The columns of names, each with only the categories that occur."""
    sides = {}
    for side, numbers in (("reference", references), ("probe", probes)):
        used, places = distinct(numbers)
        sides[side] = [sets[at] for at in used.tolist()], places

    def column(side: str, what: str) -> pd.Categorical[str]:
        own, places = sides[side]
        return pd.Categorical([getattr(each, what) for each in own]).take(places)

    return {
        "reference": column("reference", "id"),
        "probe": column("probe", "id"),
        "reference_subject": column("reference", "subject"),
        "probe_subject": column("probe", "subject"),
        "view": column("probe", "view"),
    }


def trials_digest(trials: pd.DataFrame) -> str:
    """Of all that a table says about its trials but their scores. It needs no image.

    Of a summary's impostor trials, it covers only how many there are.
    """
    if "count" in trials:
        genuine = trials[trials["genuine"]].drop(columns="count")
        return digest(trials_digest(genuine), int(trials["count"].sum()))
    names = (*NAME_COLUMNS, "genuine", "fold", "gallery")
    columns = (trials[name].factorize() for name in names if name in trials)
    return digest(
        [
            (fingerprint(codes.astype("<i8", copy=False)), [str(v).casefold() for v in values])
            for codes, values in columns
        ]
    )


def lacking_trials(trials: pd.DataFrame, record: ProtocolRecord) -> str | None:
    """Why there could be no figures: some part of the trials has only one kind."""
    genuine = trials["genuine"].to_numpy()
    parts = {"it": genuine}
    for name, views in record.conditions.items():
        parts[f"condition {name}"] = genuine[trials["view"].isin(views)]
    for number in trials["gallery"].unique() if "gallery" in trials else ():
        parts[f"gallery {number}"] = genuine[trials["gallery"] == number]
    folds = trials["fold"].to_numpy() if "fold" in trials else np.empty(0)
    for fold in map(int, pd.unique(folds)):
        dev = (folds != fold) & np.isin(folds, record.dev_folds.get(fold, folds))
        parts[f"what chooses the threshold of fold {fold}"] = genuine[dev]
    for name, own in parts.items():
        if own.all() or not own.any():
            return f"{name} has no {'impostor' if own.any() else 'genuine'} trials"
    return None


def lacking_dev_trials(dev: pd.DataFrame) -> str | None:
    for _, own in dev.groupby("fold") if "fold" in dev else [(0, dev)]:
        if own["genuine"].nunique() < 2:
            return (
                f"its dev trials have no {'impostor' if own['genuine'].any() else 'genuine'} ones"
            )
    return None
