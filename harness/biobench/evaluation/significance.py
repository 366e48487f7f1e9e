"""Which differences between systems are real. All estimates come from the same resamples."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from biobench.core.contracts import Array
from biobench.evaluation.estimates import Estimate

LEVEL = 0.95
_TINY = 1e-6  # float32 draws differ by less than this through rounding alone


@dataclass(frozen=True)
class Difference:
    value: float
    low: float
    high: float
    p_value: float


def difference(first: Estimate, second: Estimate) -> Difference:
    """Test whether two systems differ in a figure, on the same trials.

    Args:
        first: One system's estimate, from `assess` or `estimate_figures`.
        second: The other system's estimate of the same figure.

    Returns:
        `first` − `second`, with its 95% interval and p-value. The interval leaves out 0 where the
        p-value is below 0.05. With too few subjects, both are NaN.

    Examples:
        >>> table = biobench.run("synthetic-gallery", "hog", settings={"hog.pca": [2, 9]}, jobs=0)
        >>> results = biobench.load_results(table.folder.unique())
        >>> a, b = (biobench.estimate_figures(each.trials())["all"]["eer"] for each in results)
        >>> biobench.difference(a, b)
        Difference(value=..., low=..., high=..., p_value=...)
    """
    if not (first.has_interval and second.has_interval):
        return Difference(first.value - second.value, np.nan, np.nan, np.nan)
    value, (noise,), (error,) = _against(first, _stacked([second]))
    half = float(_band(noise) * error)
    lead = abs(value[0]) / error
    p_value = max((1 + np.sum(noise >= lead)) / (1 + len(noise)), 2 * NormalDist().cdf(-lead))
    return Difference(
        float(value[0]), float(value[0] - half), float(value[0] + half), float(p_value)
    )


def places(estimates: Sequence[Estimate], higher_is_better: bool) -> list[int]:
    """1 plus the number of others that are significantly better.

    One band holds for all pairs at once: that of the largest standardised noise in a resample.
    """
    if not estimates:
        return []
    leads, largest = [], np.zeros(len(estimates[0].draws), np.float32)
    others = _stacked(estimates)
    for estimate in estimates:
        value, noise, error = _against(estimate, others)
        leads.append((-value if higher_is_better else value) / error)
        largest = np.maximum(largest, noise.max(axis=0))
    return (1 + np.sum(np.array(leads) > _band(largest), axis=1)).tolist()


def _band(noise: Array) -> float:
    """Never narrower than the normal one, as resamples without errors show no noise at all."""
    return max(float(np.quantile(noise, LEVEL)), NormalDist().inv_cdf((1 + LEVEL) / 2))


def _stacked(estimates: Sequence[Estimate]) -> tuple[Array, Array]:
    values = np.array([estimate.value for estimate in estimates])
    return values, np.array([e.draws - np.float32(e.value) for e in estimates])


def _against(one: Estimate, others: tuple[Array, Array]) -> tuple[Array, Array, Array]:
    """For each other: the difference, its standardised noise in each resample, and its error."""
    noise = np.abs((one.draws - np.float32(one.value)) - others[1])
    spread = np.sqrt(np.einsum("ij,ij->i", noise, noise) / noise.shape[1])
    noise /= np.maximum(spread, _TINY)[:, None]
    # Resampling cannot show the chance that a trial on which both agree might have differed.
    return one.value - others[0], noise, np.hypot(one.stretch * spread, 1 / one.trials)
