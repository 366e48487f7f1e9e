"""Which figures a table of trials has, and their values under any weights."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from biobench.core.contracts import Array
from biobench.evaluation.columns import Columns, Values, columns_of, part, parts
from biobench.evaluation.curves import Curve
from biobench.evaluation.dev import at_dev_thresholds, dev_thresholds
from biobench.evaluation.points import FPIR_TARGETS, OperatingPoints, written
from biobench.evaluation.searches import CANDIDATES, Searches, is_identification, mean_of_curves
from biobench.evaluation.weights import IMPOSTOR_TOTALS, Weights, weights_of
from biobench.protocols.record import ProtocolRecord

_MEANS_OVER_FOLDS = ("accuracy", "auc", "eer")


@dataclass(frozen=True)
class Figures:
    values: Values
    folds: list[Values]
    cmc: Array | None


def all_figures(
    trials: pd.DataFrame,
    protocol: ProtocolRecord | None = None,
    points: OperatingPoints | None = None,
    dev: pd.DataFrame | None = None,
) -> dict[str, dict[str, Any]]:
    """Compute the figures of a table of trials as plain numbers, without intervals.

    Args:
        trials: A row per trial, with at least the columns `genuine` and `score`. A column
            `count` says how many trials each row stands for, as in a summary.
        protocol: The `record.protocol` of a result, which names the conditions.
        points: The false match rates at which to give figures.
        dev: Other trials, which set the thresholds for figures such as `hter`.

    Returns:
        The figures by condition, then by name. The condition "all" has every trial.

    Examples:
        >>> import pandas as pd
        >>> genuine = [True, True, False, False]
        >>> trials = pd.DataFrame({"genuine": genuine, "score": [0.9, 0.4, 0.5, 0.1]})
        >>> biobench.all_figures(trials)["all"]["auc"]
        0.75
    """
    points, found = points or OperatingPoints(), {}
    conditions = by_condition(trials, protocol, points, weights_of, dev)
    for name, columns, weights, figures in conditions:
        metrics = _plain(figures.values) | {"min_dcf_prior": points.prior}
        if folds := [_plain(fold) for fold in figures.folds]:
            for key in filter(folds[0].__contains__, _MEANS_OVER_FOLDS):
                own = [fold[key] for fold in folds]
                metrics[f"{key}_std"] = float(np.std(own, ddof=1)) if len(own) > 1 else None
            metrics["folds"] = folds
        if figures.cmc is not None:
            metrics["cmc"] = figures.cmc.tolist()
        genuine = int(columns["genuine"].sum())
        found[name] = metrics | {
            "n_genuine": genuine,
            "n_impostor": weights.trials - genuine,
            "n_failed": weights[np.isnan(columns["score"])].trials,
        }
    return found


def by_condition(
    trials: pd.DataFrame,
    protocol: ProtocolRecord | None,
    points: OperatingPoints,
    weigh: Callable[[pd.DataFrame], Weights],
    dev: pd.DataFrame | None,
) -> Iterator[tuple[str, Columns, Weights, Figures]]:
    columns, weights = columns_of(trials), weigh(trials)
    if protocol.has_ranks if protocol else is_identification(trials):
        columns["probe"] = trials["probe"].astype("category").cat.codes.to_numpy()
    headline = protocol.headline if protocol else ""
    thresholds = {} if dev is None else dev_thresholds(columns_of(dev), weigh(dev), points)

    def figures(name: str, own: Columns, own_weights: Weights) -> Figures:
        impostors = None
        if IMPOSTOR_TOTALS in trials.attrs and weigh is not weights_of:
            from biobench.evaluation.summaries.totals import totals_in  # numba is slow to load

            impostors = totals_in(trials, name, own_weights[~own["genuine"]])
        found = _figures(own, own_weights, points, headline, impostors)
        if thresholds:
            found.values.update(at_dev_thresholds(own, own_weights, thresholds))
        return found

    for name, views in protocol.conditions.items() if protocol else ():
        own = part(columns, weights, trials["view"].isin(views).to_numpy())
        yield name, *own, figures(name, *own)
    yield "all", columns, weights, figures("all", columns, weights)


def _figures(
    columns: Columns,
    weights: Weights,
    points: OperatingPoints,
    headline: str,
    impostors: Array | None,
) -> Figures:
    score, genuine = columns["score"], columns["genuine"]
    curve = Curve.of(score, genuine, weights, impostors)
    targets = points.targets(curve.impostor.count, headline)
    eer, threshold = curve.at_eer()
    auc, min_dcf = curve.auc_and_min_dcf(points.prior)
    values: Values = {"auc": auc, "eer": eer} | _at_threshold(curve, threshold, "eer")
    values |= _at_targets(curve, targets) | {"min_dcf": min_dcf}
    del curve  # of a large protocol, it is as large as the scores

    values["eer_without_failures"] = eer
    if weights[failed := np.isnan(score)].trials:
        values["failure_rate"] = weights.share(failed)
        values["eer_without_failures"] = None
        if 0 < genuine[~failed].sum() < (~failed).sum():
            scored = Curve.of(score[~failed], genuine[~failed], weights[~failed])
            values["eer_without_failures"] = scored.at_eer()[0]

    folds = _folds(columns, weights, targets) if "fold" in columns else []
    if folds:
        means = _means(folds)
        if "eer" in means:
            values |= {"auc_pooled": values["auc"], "eer_pooled": eer}
        values |= {name: means.pop(name) for name in _MEANS_OVER_FOLDS if name in means}
        if headline.endswith("_mean"):
            values |= {f"{name}_mean": mean for name, mean in means.items()}

    cmc = None
    if "probe" in columns:
        galleries = [_ranks(*own) for own in parts(columns, weights, "gallery")]
        values |= _means([own for own, _ in galleries])
        cmc = mean_of_curves([own for _, own in galleries])
    return Figures(values, folds, cmc)


def _at_targets(curve: Curve, targets: Sequence[float]) -> Values:
    values: Values = {}
    for target in targets:
        threshold = curve.threshold_at_fmr(target) if curve.reaches(target) else None
        values |= _at_threshold(curve, threshold, f"fmr_{written(target)}")
    return values


def _at_threshold(curve: Curve, threshold: Array | None, point: str) -> Values:
    fnmr = None if threshold is None else curve.rates(threshold)[1]
    tar = None if fnmr is None else 1 - fnmr
    return {f"fnmr_at_{point}": fnmr, f"tar_at_{point}": tar, f"threshold_at_{point}": threshold}


def _folds(columns: Columns, weights: Weights, targets: Sequence[float]) -> list[Values]:
    """If one has only one kind of trial, as a tenth of a .bin may, all have just an accuracy."""
    each_fold, folds = list(parts(columns, weights, "fold")), []
    have_curves = all(0 < own["genuine"].mean() < 1 for own, _ in each_fold)
    for own, own_weights in each_fold:
        is_right = (own["score"] >= own["threshold"]) == own["genuine"]
        values: Values = {"accuracy": own_weights.share(is_right)}
        if have_curves:
            curve = Curve.of(own["score"], own["genuine"], own_weights)
            values |= {"auc": curve.auc(), "eer": curve.at_eer()[0]}
            rates = _at_targets(curve, targets).items()
            values |= {name: rate for name, rate in rates if not name.startswith("threshold")}
        folds.append(values)
    return folds


def _ranks(columns: Columns, weights: Weights) -> tuple[Values, Array]:
    searches = Searches(columns["probe"], columns["genuine"], columns["score"])
    curve = searches.open_set(weights)
    values: Values = {"rank1": 1 - curve.rates(np.array(-np.inf))[1]}
    for target in FPIR_TARGETS:
        fnir = curve.rates(curve.threshold_at_fmr(target))[1] if curve.reaches(target) else None
        values[f"fnir_at_fpir_{written(target)}"] = fnir
    return values, searches.cmc()[: CANDIDATES if "count" in columns else None]


def _means(several: Sequence[Values]) -> Values:
    means: Values = {}
    for name in several[0]:
        known = [value for each in several if (value := each[name]) is not None]
        means[name] = np.mean(known, axis=0) if len(known) == len(several) else None
    return means


def _plain(values: Values) -> dict[str, Any]:
    """JSON has no infinity, so a threshold that accepts all or nothing is None too."""
    return {
        name: float(value) if value is not None and math.isfinite(value) else None
        for name, value in values.items()
    }
