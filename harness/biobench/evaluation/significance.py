"""Which differences between systems are real. All estimates come from the same resamples."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from biobench.core.contracts import Array
from biobench.evaluation.estimates import Estimate

LEVEL = 0.95
_NORMAL = NormalDist().inv_cdf((1 + LEVEL) / 2)
_EQUAL = 1e-12  # means over folds differ by less than this through rounding alone
_TINY = 1e-6  # float32 draws differ by less than this through rounding alone


@dataclass(frozen=True)
class Difference:
    value: float
    low: float
    high: float
    p_value: float


@dataclass(frozen=True)
class Standing:
    """`place` is shared only by equal figures. The data allows any from `low` to `high`."""

    place: int
    low: int
    high: int
    from_best: Difference

    @property
    def tied_with_best(self) -> bool:
        """Whether it may be the best: none is significantly better (Hsu's comparison)."""
        return self.low == 1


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
    (own, other), noises = _stacked([first, second])
    value, noise = float(own - other), abs(noises[0] - noises[1])
    spread = np.sqrt(np.mean(noise**2))
    noise, error = noise / max(spread, _TINY), float(_error(first, spread))
    half, lead = _band(noise) * error, abs(value) / error
    p_value = max((1 + np.sum(noise >= lead)) / (1 + len(noise)), 2 * NormalDist().cdf(-lead))
    return Difference(value, value - half, value + half, float(p_value))


def standings(estimates: Sequence[Estimate], higher_is_better: bool) -> list[Standing]:
    """Each system's place, and the places that the data allows it.

    A system's range holds its true place with 95% confidence. Each end comes from a step-down test
    of it against all the others (Romano and Wolf 2005; Mogstad et al. 2024).

    Args:
        estimates: One figure of each system, on the same trials.
        higher_is_better: True for an accuracy, and False for an error rate.

    Examples:
        >>> import numpy as np
        >>> noise = np.random.default_rng(0).normal(0, 0.01, (3, 1000))
        >>> rates = [np.append(v, v + own) for v, own in zip([0.10, 0.11, 0.30], noise)]
        >>> found = biobench.standings([biobench.Estimate.of(r, 500, 100) for r in rates], False)
        >>> [(each.place, each.low, each.high) for each in found]
        [(1, 1, 2), (2, 1, 2), (3, 3, 3)]
    """
    if not estimates:
        return []
    sign, count = 1 if higher_is_better else -1, len(estimates)
    values, noises = _stacked(estimates)
    best, found = estimates[int(np.argmax(sign * values))], []
    for own, own_noise in zip(estimates, noises, strict=True):
        leads = sign * (values - own.value)  # of each other system over this one
        low, high = 1, count
        if own.has_interval:
            noise = noises - own_noise if higher_is_better else own_noise - noises
            spread = np.sqrt(np.einsum("ij,ij->i", noise, noise) / noise.shape[1])
            error = _error(own, spread)
            noise *= (own.stretch / error).astype(np.float32)[:, None]
            low += _count_ahead(leads / error, noise)
            high -= _count_ahead(-leads / error, np.negative(noise, out=noise))
        found.append(Standing(1 + int(np.sum(leads > _EQUAL)), low, high, difference(own, best)))
    return found


def _count_ahead(leads: Array, noise: Array) -> int:
    """How many leads exceed what the largest noise of those not yet counted would explain."""
    is_ahead = np.zeros(len(leads), bool)
    while (leads[~is_ahead] > _NORMAL).any():
        largest = noise.max(axis=0, where=~is_ahead[:, None], initial=0)
        now = leads > max(float(np.quantile(largest, (1 + LEVEL) / 2)), _NORMAL)
        if not (now & ~is_ahead).any():
            break
        is_ahead |= now
    return int(is_ahead.sum())


def _band(noise: Array) -> float:
    """Never narrower than the normal one, as resamples without errors show no noise at all."""
    return max(float(np.quantile(noise, LEVEL)), _NORMAL)


def _stacked(estimates: Sequence[Estimate]) -> tuple[Array, Array]:
    values = np.array([estimate.value for estimate in estimates])
    return values, np.array([e.draws - np.float32(e.value) for e in estimates])


def _error(one: Estimate, spread: Array) -> Array:
    """Resampling cannot show the chance that a trial on which both agree might have differed."""
    return np.hypot(one.stretch * spread, 1 / one.trials)
