"""Figures with their 95% intervals, and their values in each resample."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from biobench.core.contracts import Array
from biobench.evaluation.figures import by_condition
from biobench.evaluation.points import OperatingPoints
from biobench.evaluation.weights import Weights
from biobench.protocols.record import ProtocolRecord

FEWEST_SUBJECTS = 5  # with fewer, an interval holds the truth far less often than it says
_Z = 1.959964
# A subject's genuine trials tend to fail together, so no more of them count as independent.
_INDEPENDENT_TRIALS = 3


@dataclass(frozen=True)
class Estimate:
    """`low`, `high` and `stretch` are NaN where there are too few subjects for an interval."""

    value: float
    low: float
    high: float
    draws: Array  # the value in each resample
    trials: int  # how many the binomial bound rests on
    stretch: float  # for few subjects, as Student's t stretches a normal interval

    @classmethod
    def of(cls, values: Array, trials: int, subjects: int, is_rate: bool = True) -> Estimate:
        """`values` holds the figure itself, then that of each resample.

        With few errors a rate's percentile interval is too narrow, so it is widened to Wilson's.
        """
        from scipy.special import stdtrit

        value, freedom = float(values[0]), max(subjects - 1, 1)
        draws = np.where(np.isfinite(values[1:]), values[1:], value)
        if subjects < FEWEST_SUBJECTS:
            return cls(value, np.nan, np.nan, np.zeros(len(draws), np.float32), trials, np.nan)
        stretch = float(stdtrit(freedom, 0.975) / _Z * (1 + 1 / freedom) ** 0.5)
        tail = len(draws) // 40
        with np.errstate(over="ignore"):  # a threshold can be any number
            low, high = value + stretch * (np.sort(draws)[[tail - 1, -tail]] - value)
            draws = draws.astype(np.float32)
        if is_rate:
            pull = _Z**2 / trials
            centre = (value + pull / 2) / (1 + pull)
            variance = max(value * (1 - value), 0) / trials + pull / trials / 4
            half = _Z * variance**0.5 / (1 + pull)
            low, high = np.clip([min(low, centre - half), max(high, centre + half)], 0, 1)
        return cls(value, float(min(low, value)), float(max(high, value)), draws, trials, stretch)

    @classmethod
    def of_share(cls, happened: Array, weights: Weights, are_genuine: bool) -> Estimate:
        trials = independent_trials(weights) if are_genuine else weights.trials
        return cls.of(weights.share(happened), trials, weights.subjects())

    @property
    def has_interval(self) -> bool:
        return not np.isnan(self.stretch)


def resampled(trials: pd.DataFrame) -> Weights:
    from biobench.evaluation.resampling import ResampledWeights  # numba is slow to load

    return ResampledWeights.of(trials)


def estimate_figures(
    trials: pd.DataFrame,
    protocol: ProtocolRecord | None = None,
    points: OperatingPoints | None = None,
    dev: pd.DataFrame | None = None,
) -> dict[str, dict[str, Estimate]]:
    """Compute the figures of a table of trials, each with its 95% confidence interval.

    These are the figures of `all_figures` that have a value.

    Args:
        trials: A row per trial, as `read_scores` and `Result.kept_trials` return them.
        protocol: The `record.protocol` of a result, which names the conditions.
        points: The false match rates at which to give figures.
        dev: Other trials, which set the thresholds for figures such as `hter`.

    Returns:
        An `Estimate` by condition, then by figure. The condition "all" has every trial.

    Examples:
        >>> table = biobench.run("synthetic-gallery", "hog", jobs=0)
        >>> trials = biobench.load_result(table.folder[0]).trials()
        >>> eer = biobench.estimate_figures(trials)["all"]["eer"]
        >>> eer.low < eer.value < eer.high
        True
    """
    found: dict[str, dict[str, Estimate]] = {}
    conditions = by_condition(trials, protocol, points or OperatingPoints(), resampled, dev)
    dev_subjects = np.inf if dev is None else resampled(dev)[dev["genuine"].to_numpy()].subjects()
    for condition, columns, weights, figures in conditions:
        if "failure_rate" not in figures.values:
            del figures.values["eer_without_failures"]
        of_genuine = weights[columns["genuine"]]
        genuine, subjects = independent_trials(of_genuine), weights.subjects()
        if of_genuine.subjects() < FEWEST_SUBJECTS:
            subjects = of_genuine.subjects()
        found[condition] = {
            name: Estimate.of(
                values,
                _trials_behind(name, genuine, weights.trials - len(of_genuine), weights.trials),
                int(min(subjects, dev_subjects)) if "_dev_" in name or name == "hter" else subjects,
                is_rate=not name.startswith("threshold"),
            )
            for name, values in figures.values.items()
            if values is not None and np.isfinite(values[0])
        }
    return found


def independent_trials(genuine: Weights) -> int:
    return min(len(genuine), _INDEPENDENT_TRIALS * genuine.subjects())


def _trials_behind(figure: str, genuine: int, impostor: int, total: int) -> int:
    if figure == "accuracy":
        return total
    if figure.startswith("fmr_at"):
        return impostor
    # One genuine trial moves an EER by half of its share.
    return 2 * genuine if figure.startswith(("eer", "auc", "hter")) else genuine
