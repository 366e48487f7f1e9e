"""The metrics of identification, where each probe searches a gallery."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from biobench.core.contracts import Array
from biobench.core.errors import InputError
from biobench.evaluation.curves import Curve, Ranking
from biobench.evaluation.weights import Weights, weights_of

CANDIDATES = 20  # of each probe that a summary keeps, and so the last rank that it can tell


class Searches:
    """Trials seen as identification, in which each probe searches a gallery.

    A probe's mate is the gallery's entry for the same person.

    Args:
        probes: For each trial, the name of its probe.
        genuine: For each trial, whether it compares the probe with its mate.
        scores: For each trial, its score. Higher means more alike.

    Examples:
        Ada's mate comes first, and Bo's comes second:

        >>> probes, genuine = ["ada", "ada", "bo", "bo"], [True, False, False, True]
        >>> biobench.Searches(probes, genuine, [0.9, 0.2, 0.6, 0.5]).cmc().tolist()
        [0.5, 1.0]
    """

    def __init__(self, probes: ArrayLike, genuine: ArrayLike, scores: ArrayLike) -> None:
        probe, names = pd.factorize(np.asarray(probes))
        same, score = np.asarray(genuine, bool), np.asarray(scores, float)
        if not same.any():
            raise InputError("there are no genuine trials")
        self._trial = np.empty(len(names), int)  # one of each probe's
        self._trial[probe] = np.arange(len(probe))
        self._mated = np.bincount(probe[same], minlength=len(names)) > 0
        self._mate, self._stranger = np.full((2, len(names)), np.nan)
        np.fmax.at(self._mate, probe[same], score[same])
        np.fmax.at(self._stranger, probe, np.where(same, np.nan, score))
        is_ahead = ~same & (score >= self._mate[probe])  # a tie counts against the mate
        self._ahead = np.bincount(probe[is_ahead], minlength=len(names))
        self._gallery_size = np.bincount(probe).max()

    def cmc(self) -> Array:
        """The share of mated probes that are found by each rank."""
        found = np.bincount(self._ahead[~np.isnan(self._mate)], minlength=self._gallery_size)
        return np.cumsum(found) / self._mated.sum()

    def open_set(self, weights: Weights | None = None) -> Curve:
        """Return the error rates of searches that may find nobody, as a curve over thresholds.

        Its FNMR is FNIR, the share of searches that miss their mate. Its FMR is FPIR, the share of
        searches without a mate that still return someone. If all probes have a mate, each is also
        searched with its mate taken out of the gallery.

        Args:
            weights: How much each trial counts in each resample. By default, each counts once.
        """
        each = Weights(len(self._trial)) if weights is None else weights[self._trial].by_probe()
        found = np.where(self._ahead == 0, self._mate, np.nan)
        mated = self._mated
        unmated = mated if mated.all() else ~mated
        return Curve(
            Ranking(found[mated], each[mated]), Ranking(self._stranger[unmated], each[unmated])
        )


def cmc(probes: ArrayLike, genuine: ArrayLike, scores: ArrayLike) -> Array:
    """Compute the cumulative match characteristic: the share of probes found by each rank.

    Probes without a genuine trial are left out.

    Args:
        probes: For each trial, the name of its probe.
        genuine: For each trial, whether both sides are the same person.
        scores: For each trial, its score. Higher means more alike.

    Returns:
        An array that starts with the rate at rank 1.

    Examples:
        >>> probes, genuine = ["ada", "ada", "bo", "bo"], [True, False, False, True]
        >>> biobench.cmc(probes, genuine, [0.9, 0.2, 0.6, 0.5]).tolist()
        [0.5, 1.0]
    """
    return Searches(probes, genuine, scores).cmc()


def mean_cmc(trials: pd.DataFrame) -> Array:
    """Over the galleries of a table of trials, if it has several."""
    curve = mean_of_curves(
        [
            cmc(own["probe"].astype("category").cat.codes, own["genuine"], own["score"])
            for _, own in (trials.groupby("gallery") if "gallery" in trials else [(0, trials)])
        ]
    )
    return curve[: CANDIDATES if "count" in trials else None]


def gallery_size(trials: pd.DataFrame) -> int:
    """How many candidates a probe meets in the largest gallery."""
    galleries = trials.groupby("gallery") if "gallery" in trials else [(0, trials)]
    return max(-(-weights_of(own).trials // own["probe"].nunique()) for _, own in galleries)


def mean_of_curves(curves: list[Array]) -> Array:
    """That of a smaller gallery stays at its last value."""
    longest = max(map(len, curves))
    return np.mean([np.pad(own, (0, longest - len(own)), "edge") for own in curves], axis=0)


def is_identification(trials: pd.DataFrame) -> bool:
    """Tell whether several probes each meet one and the same gallery, so that there are ranks.

    This is for scores that come without a protocol.

    Args:
        trials: A row per trial, with the columns `probe`, and `reference` or `reference_subject`.

    Examples:
        >>> import pandas as pd
        >>> trials = pd.DataFrame({"probe": ["x", "x", "y", "y"], "reference": ["a", "b"] * 2})
        >>> biobench.is_identification(trials), biobench.is_identification(trials[:3])
        (True, False)
    """
    side = next((name for name in ("reference", "reference_subject") if name in trials), None)
    if not side or "probe" not in trials or "fold" in trials:
        return False
    (probe, probes), (reference, references) = (trials[n].factorize() for n in ("probe", side))
    shape = len(probes), len(references)
    if min(shape) < 2 or shape[0] * shape[1] > len(trials):
        return False
    meetings = np.bincount(probe * shape[1] + reference, minlength=shape[0] * shape[1]).reshape(
        shape
    )
    if "probe_subject" in trials and trials.groupby(probe)["probe_subject"].nunique().max() > 1:
        return False
    return bool((meetings == meetings[0]).all())
