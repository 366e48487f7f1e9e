"""All figures of a result with their intervals. Its trials are resampled once, and that is kept."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from biobench.components.memory import remembered
from biobench.core.contracts import Array
from biobench.core.errors import InputError
from biobench.evaluation.estimates import Estimate, estimate_figures, resampled
from biobench.evaluation.flat import flat_scores
from biobench.evaluation.groups import (
    Disparity,
    Group,
    disparity,
    error_rates,
    group_figures,
    groups_in,
)
from biobench.evaluation.points import OperatingPoints
from biobench.evaluation.scores import Scores
from biobench.evaluation.searches import gallery_size, mean_cmc
from biobench.evaluation.subjects import has_subjects
from biobench.protocols.record import ProtocolRecord
from biobench.protocols.table import NAME_COLUMNS, trials_digest
from biobench.results.storing import Result, Scored

_Found = Iterator[tuple[tuple[str, ...], Estimate]]


@dataclass(frozen=True)
class Assessment:
    figures: dict[str, dict[str, Estimate]]  # by condition, then by metric
    cmc: list[float] | None
    candidates: int  # that a probe meets, if there are ranks
    exact_fmr: float | None  # of a summary: up to this false match rate, it has every trial
    points: OperatingPoints
    has_subjects: bool  # otherwise sets that genuine trials link were resampled
    threshold: float  # the one for all groups; from the dev trials, if there are any
    fmr_target: float
    rates: dict[str, dict[str, Estimate]]  # by condition, `fnmr` and `fmr` at the threshold
    groups: list[Group]
    flat: list[str]  # a warning, if nearly all scores are one number or have failed

    @property
    def disparities(self) -> dict[str, Disparity]:
        """By attribute."""
        attributes = dict.fromkeys(group.attribute for group in self.groups)
        found = {a: disparity([g for g in self.groups if g.attribute == a]) for a in attributes}
        return {attribute: own for attribute, own in found.items() if own}


def assess(
    result: Result,
    trials: pd.DataFrame,
    points: OperatingPoints | None = None,
    clean: Assessment | None = None,
) -> Assessment:
    """Compute what a leaderboard shows of a result: figures with intervals, and rates by group.

    Args:
        result: A stored result.
        trials: Its `result.kept_trials()`.
        points: The false match rates at which to give figures.
        clean: The assessment of the same system without masks or degradation. If it is given,
            `rates` are at its threshold.

    Examples:
        >>> table = biobench.run("synthetic-gallery", "hog", jobs=0)
        >>> result = biobench.load_result(table.folder[0])
        >>> eer = biobench.assess(result, result.trials()).figures["smiling"]["eer"]
        >>> eer.low < eer.value < eer.high
        True
    """
    protocol, points = result.record.protocol, points or OperatingPoints()
    if trials_digest(trials) != protocol.trials_sha256:
        table = result.record.table_name
        raise InputError(f"{result.folder}: {table} lacks the trials that result.json names")
    scored = Scored(trials, result.dev_trials())
    source = trials if scored.dev is None else scored.dev
    scores = Scores.of(source)
    repeats = source["fold"].nunique() if scored.dev is not None and protocol.has_folds else 1
    target = 0.01 if scores.n_impostor >= 100 * repeats else 0.1
    threshold = scores.threshold_at_fmr(target)
    if clean and protocol.degradation:
        threshold = clean.threshold
    found = _remembered(
        scored, protocol, points, (threshold, clean.threshold if clean else threshold)
    )

    def among(*names: str) -> dict[str, Estimate]:
        return {key[-1]: estimate for key, estimate in found.items() if key[:-1] == names}

    conditions = *protocol.conditions, "all"
    return Assessment(
        figures={name: among("figure", name) for name in conditions},
        cmc=mean_cmc(trials).tolist() if protocol.has_ranks else None,
        candidates=gallery_size(trials) if protocol.has_ranks else 0,
        exact_fmr=exact_fmr(trials) if result.record.is_summary else None,
        points=points,
        has_subjects=has_subjects(trials),
        threshold=threshold,
        fmr_target=target,
        rates={name: among("rate", name) for name in conditions},
        flat=flat_scores(trials),
        groups=[
            replace(group, figures=among("group", group.attribute, group.name))
            for group, _ in groups_in(trials, protocol)
        ],
    )


def exact_fmr(summary: pd.DataFrame) -> float:
    impostors = summary[~summary["genuine"]]
    highest_sampled = impostors["score"][impostors["count"] > 1].max()
    if np.isnan(highest_sampled):
        return 1.0
    return float((impostors["score"] > highest_sampled).sum() / impostors["count"].sum())


def _remembered(
    scored: Scored,
    protocol: ProtocolRecord,
    points: OperatingPoints,
    thresholds: tuple[float, float],
) -> dict[tuple[str, ...], Estimate]:
    def as_arrays() -> dict[str, Array]:
        found = dict(_estimates(scored, protocol, points, *thresholds))
        columns = {f.name: [getattr(e, f.name) for e in found.values()] for f in fields(Estimate)}
        return {k: np.array(v) for k, v in (columns | {"names": json.dumps(list(found))}).items()}

    # The digest of the trials ignores letter case, which the order of the subjects does not.
    tables = [own for own in (scored.trials, scored.dev) if own is not None]
    spellings = [c.unique().tolist() for t in tables for _, c in t.items() if c.dtype.kind == "O"]
    numbers = [
        t[name].to_numpy() for t in tables for name in ("score", "threshold", "count") if name in t
    ]
    if "count" in scored.trials:  # whose impostor trials the protocol does not fix
        numbers += [scored.trials[name].factorize()[0] for name in NAME_COLUMNS]
    key = protocol.model_dump(), numbers, spellings, scored.trials.attrs, points, thresholds
    arrays = remembered("biobench", key, as_arrays)
    columns = [arrays[f.name] for f in fields(Estimate)]
    rows = zip(*(column if column.ndim > 1 else column.tolist() for column in columns), strict=True)
    names = map(tuple, json.loads(arrays["names"].item()))
    return {name: Estimate(*row) for name, row in zip(names, rows, strict=True)}


def _estimates(
    scored: Scored,
    protocol: ProtocolRecord,
    points: OperatingPoints,
    threshold: float,
    clean_threshold: float,
) -> _Found:
    trials = scored.trials
    for condition, figures in estimate_figures(trials, protocol, points, scored.dev).items():
        for name, estimate in figures.items():
            yield ("figure", condition, name), estimate

    weights = resampled(trials)
    conditions = {name: trials["view"].isin(views) for name, views in protocol.conditions.items()}
    for condition, chosen in (conditions | {"all": np.ones(len(trials), bool)}).items():
        for name, rate in error_rates(trials, weights, np.asarray(chosen), clean_threshold):
            yield ("rate", condition, name), rate
    for group, chosen in groups_in(trials, protocol):
        for name, estimate in group_figures(trials, weights, chosen, threshold):
            yield ("group", group.attribute, group.name, name), estimate
