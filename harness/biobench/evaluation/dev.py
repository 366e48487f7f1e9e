"""Thresholds from the dev trials, and the rates that they reach on the eval trials.

Both tables are resampled, so an interval also covers the luck of the threshold.
"""

import numpy as np

from biobench.core.contracts import Array
from biobench.evaluation.columns import Columns, Values, parts
from biobench.evaluation.curves import Curve, Ranking
from biobench.evaluation.points import OperatingPoints, written
from biobench.evaluation.weights import Weights, ratio

# For each point within reach, the threshold of each fold, whose own model scored the dev trials.
Thresholds = dict[str, dict[int | None, Array]]


def dev_thresholds(dev: Columns, weights: Weights, points: OperatingPoints) -> Thresholds:
    curves = {
        _fold_of(own): Curve.of(own["score"], own["genuine"], own_weights)
        for own, own_weights in parts(dev, weights, "fold")
    }
    found = {"eer": {fold: curve.threshold_for_other_trials() for fold, curve in curves.items()}}
    for target in points.targets(min(curve.impostor.count for curve in curves.values())):
        is_reached = all(curve.reaches(target) for curve in curves.values())
        found[f"fmr_{written(target)}"] = {
            fold: curve.threshold_at_fmr(target) for fold, curve in curves.items() if is_reached
        }
    return found


def at_dev_thresholds(columns: Columns, weights: Weights, thresholds: Thresholds) -> Values:
    """The rates of all trials pooled, with each fold at its own threshold."""
    false_matches = _accepted(columns, weights, thresholds, of_genuine=False)
    matches = _accepted(columns, weights, thresholds, of_genuine=True)
    values: Values = {"hter": (false_matches["eer"] + (1 - matches["eer"])) / 2}
    for point, of_folds in thresholds.items():
        values[f"fmr_at_dev_{point}"] = false_matches.get(point)
        values[f"fnmr_at_dev_{point}"] = 1 - matches[point] if of_folds else None
        if "fold" not in columns:
            values[f"threshold_at_dev_{point}"] = of_folds.get(None)
    return values


def _accepted(
    columns: Columns, weights: Weights, thresholds: Thresholds, of_genuine: bool
) -> dict[str, Array]:
    """The share of the trials of one kind, at each point within reach."""
    rankings = {}
    for own, own_weights in parts(columns, weights, "fold"):
        chosen = own["genuine"] == of_genuine
        if chosen.any():
            rankings[_fold_of(own)] = Ranking(own["score"][chosen], own_weights[chosen])
    total = np.sum([ranking.total for ranking in rankings.values()], axis=0)
    return {
        point: ratio(np.sum([r.accepted(own[fold]) for fold, r in rankings.items()], axis=0), total)
        for point, own in thresholds.items()
        if own
    }


def _fold_of(columns: Columns) -> int | None:
    return int(columns["fold"][0]) if "fold" in columns else None
