"""A protocol's trials as a table, with a row for each."""

import numpy as np
import pandas as pd

from biobench.core.contracts import Array
from biobench.core.digests import digest, fingerprint
from biobench.core.engines import Design
from biobench.protocols.record import ProtocolRecord

MAX_TRIALS = 100_000_000
NAME_COLUMNS = ("reference", "probe", "reference_subject", "probe_subject", "view")


def trial_table(design: Design) -> pd.DataFrame:
    blocks, lengths = design.blocks, [len(block) for block in design.blocks]
    ids, subjects, views = (
        np.array([getattr(each, name) for each in design.sets], object)
        for name in ("id", "subject", "view")
    )
    person = pd.factorize(subjects)[0]
    references, probes, genuine = [], [], []
    for block in blocks:
        reference, probe = block.pairs().astype(np.int32).T
        references.append(reference)
        probes.append(probe)
        labels = person[reference] == person[probe] if block.genuine is None else block.genuine
        genuine.append(labels)
    reference, probe = np.concatenate(references), np.concatenate(probes)
    columns = {
        "reference": _column(ids, reference),
        "probe": _column(ids, probe),
        "reference_subject": _column(subjects, reference),
        "probe_subject": _column(subjects, probe),
        "view": _column(views, probe),
        "genuine": np.concatenate(genuine).astype(bool),
    }
    if blocks[0].fold is not None:
        columns["fold"] = np.repeat(np.array([block.fold for block in blocks]), lengths)
    if blocks[0].gallery is not None:
        columns["gallery"] = np.repeat(np.array([b.gallery for b in blocks], np.int16), lengths)
    return pd.DataFrame(columns, copy=False)


def trials_digest(trials: pd.DataFrame) -> str:
    """Of all that a table says about its trials but their scores. It needs no image."""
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


def _column(values: Array, chosen: Array) -> "pd.Categorical[str]":
    """`values[chosen]`, with only the categories that occur."""
    is_used = np.zeros(len(values), bool)
    is_used[chosen] = True
    return pd.Categorical(pd.Series(values.tolist()).where(is_used)).take(chosen)
