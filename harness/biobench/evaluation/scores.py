"""The metrics of two lists of scores, as plain numbers."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from biobench.core.contracts import Array
from biobench.evaluation.curves import Curve, Ranking
from biobench.evaluation.weights import Weights, weights_of


class Scores:
    """Genuine and impostor scores, sorted once for all metrics.

    A trial is accepted when its score is at least the threshold. NaN marks a failed trial, which is
    a non-match at every threshold. The false match rate (FMR) is the share of impostor trials that
    are accepted, and the false non-match rate (FNMR) the share of genuine trials that are not.

    Args:
        genuine: The scores of trials with the same person on both sides. Higher means more alike.
        impostor: The scores of trials with two different people.

    Examples:
        >>> scores = biobench.Scores(genuine=[0.9, 0.8, 0.7, 0.3], impostor=[0.6, 0.4, 0.2, 0.1])
        >>> scores.eer(), scores.threshold_at_eer()
        (0.25, 0.6)
        >>> scores.fnmr_at_fmr(0.5)
        0.0
    """

    def __init__(self, genuine: ArrayLike, impostor: ArrayLike) -> None:
        sides = [np.asarray(scores, float).ravel() for scores in (genuine, impostor)]
        self._take(Curve(*(Ranking(scores, Weights(len(scores))) for scores in sides)))

    @classmethod
    def of(cls, trials: pd.DataFrame) -> Scores:
        """Take the scores from a table of trials, which may be a summary.

        Args:
            trials: It has the columns `genuine` and `score`, and a summary also has `count`.

        Examples:
            >>> table = biobench.run("synthetic-gallery", "hog", jobs=0)
            >>> biobench.Scores.of(biobench.load_result(table.folder[0]).kept_trials()).n_impostor
            270
        """
        scores = cls.__new__(cls)
        columns = trials["score"].to_numpy(float), trials["genuine"].to_numpy(bool)
        scores._take(Curve.of(*columns, weights_of(trials)))
        return scores

    def _take(self, curve: Curve) -> None:
        self._curve = curve
        self.n_genuine, self.n_impostor = curve.genuine.count, curve.impostor.count
        scored = (side.accepted(np.array(-np.inf)) for side in (curve.genuine, curve.impostor))
        self.n_failed = self.n_genuine + self.n_impostor - int(sum(scored))

    def errors(self, threshold: ArrayLike) -> tuple[Array, Array]:
        """Count the false matches and the false non-matches.

        Args:
            threshold: One threshold, or an array of them. NaN accepts nothing.
        """
        return self._curve.errors(np.asarray(threshold, float))

    def rates(self, threshold: ArrayLike) -> tuple[Array, Array]:
        """Return FMR and FNMR.

        Args:
            threshold: One threshold, or an array of them.
        """
        return self._curve.rates(np.asarray(threshold, float))

    def roc(self) -> tuple[Array, Array, Array]:
        """FMR, FNMR and the threshold: every distinct score, then NaN for accepting nothing."""
        negated = np.union1d(self._curve.genuine.negated, self._curve.impostor.negated)
        thresholds = np.append(-negated[::-1], np.nan)
        return *self.rates(thresholds), thresholds

    def eer(self) -> float:
        """The equal error rate: the mean of FMR and FNMR where they are closest.

        Of two such places, the one with the higher threshold counts.
        """
        return float(self._curve.at_eer()[0])

    def threshold_at_eer(self) -> float:
        """The lowest score that is accepted at the equal error rate."""
        return float(self._curve.at_eer()[1])

    def auc(self) -> float:
        """The chance that a genuine score beats an impostor score; a tie counts half."""
        return float(self._curve.auc())

    def fnmr_at_fmr(self, fmr: float) -> float | None:
        """The lowest FNMR within a limit on FMR; None if there are too few impostors to tell.

        Args:
            fmr: The highest FMR allowed.
        """
        if not self._curve.reaches(fmr):
            return None
        return float(self.rates(self.threshold_at_fmr(fmr))[1])

    def threshold_at_fmr(self, fmr: float) -> float:
        """The lowest threshold within a limit on FMR.

        Args:
            fmr: The highest FMR allowed.
        """
        return float(self._curve.threshold_at_fmr(fmr))

    def min_dcf(self, prior: float = 0.01) -> float:
        """The minimum detection cost: the least P·FNMR + (1 − P)·FMR, divided by min(P, 1 − P).

        Args:
            prior: P, the share of genuine trials to assume.
        """
        return float(self._curve.auc_and_min_dcf(prior)[1])

    def best_threshold(self) -> float:
        """The threshold with the fewest errors, halfway between two scores."""
        thresholds = self.roc()[2]
        errors = np.add(*self.errors(thresholds))
        fewest = np.flatnonzero(errors == errors.min())
        best = fewest[(len(fewest) - 1) // 2]
        if best == len(thresholds) - 1:
            return math.inf
        lower, upper = thresholds[max(best - 1, 0)].item(), thresholds[best].item()
        middle = lower / 2 + upper / 2
        return float(middle if lower < middle < upper else upper)
