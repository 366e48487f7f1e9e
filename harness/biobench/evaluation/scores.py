"""The metrics of two lists of scores, as plain numbers."""

import math

import numpy as np
from numpy.typing import ArrayLike

from biobench.core.contracts import Array
from biobench.evaluation.curves import Curve, Ranking
from biobench.evaluation.weights import Weights


class Scores:
    """Genuine and impostor scores, sorted once for all metrics.

    A trial is accepted when its score is at least the threshold. NaN marks a failed trial, which is
    a non-match at every threshold.
    """

    def __init__(self, genuine: ArrayLike, impostor: ArrayLike) -> None:
        sides = [np.asarray(scores, float).ravel() for scores in (genuine, impostor)]
        self._curve = Curve(*(Ranking(scores, Weights(len(scores))) for scores in sides))
        self.n_genuine, self.n_impostor = map(len, sides)
        scored = len(self._curve.genuine.negated) + len(self._curve.impostor.negated)
        self.n_failed = self.n_genuine + self.n_impostor - scored

    def errors(self, threshold: ArrayLike) -> tuple[Array, Array]:
        """How many false matches and false non-matches. A NaN threshold accepts nothing."""
        return self._curve.errors(np.asarray(threshold, float))

    def rates(self, threshold: ArrayLike) -> tuple[Array, Array]:
        """FMR and FNMR."""
        return self._curve.rates(np.asarray(threshold, float))

    def roc(self) -> tuple[Array, Array, Array]:
        """FMR, FNMR and the threshold: every distinct score, then NaN for accepting nothing."""
        negated = np.union1d(self._curve.genuine.negated, self._curve.impostor.negated)
        thresholds = np.append(-negated[::-1], np.nan)
        return *self.rates(thresholds), thresholds

    def eer(self) -> float:
        """The mean of FMR and FNMR where they are closest; of two such places, the stricter."""
        return float(self._curve.at_eer()[0])

    def threshold_at_eer(self) -> float:
        """The lowest score that is accepted there."""
        return float(self._curve.at_eer()[1])

    def auc(self) -> float:
        """The chance that a genuine score beats an impostor score; a tie counts half."""
        return float(self._curve.auc())

    def fnmr_at_fmr(self, fmr: float) -> float | None:
        """The lowest FNMR with an FMR of at most `fmr`; None if there are too few impostors."""
        if not self._curve.reaches(fmr):
            return None
        return float(self.rates(self.threshold_at_fmr(fmr))[1])

    def threshold_at_fmr(self, fmr: float) -> float:
        """The lowest threshold with an FMR of at most `fmr`."""
        return float(self._curve.threshold_at_fmr(fmr))

    def min_dcf(self, prior: float = 0.01) -> float:
        """The least of P·FNMR + (1 − P)·FMR, divided by min(P, 1 − P), where P is `prior`."""
        return float(self._curve.min_dcf(prior))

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
