"""The metrics of verification. A trial is accepted when its score is at least the threshold.

NaN marks a failed trial, which is a non-match at every threshold. A NaN threshold accepts nothing.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction

import numpy as np

from biobench.core.contracts import Array
from biobench.core.errors import InputError
from biobench.evaluation.weights import Weights, ratio

_VALUES_AT_ONCE = 1 << 16


class Ranking:
    """The genuine trials, or the impostor trials, from the highest score down."""

    def __init__(self, scores: Array, weights: Weights, total: Array | None = None) -> None:
        """`total` is the weight of all trials, where `weights` only estimate it."""
        negated, self.weights = weights.sorted_by(-scores)
        self.count = weights.trials
        self.negated = negated[: np.searchsorted(negated, np.nan)]  # rising, without the failures
        self.total = self.weights.total if total is None else total

    def score_at(self, places: Array) -> Array:
        """NaN beyond either end."""
        if not len(self.negated):
            return np.full(np.shape(places), np.nan)
        is_inside = (places >= 0) & (places < len(self.negated))
        return np.where(is_inside, -self.negated.take(places, mode="clip"), np.nan)

    def accepted(self, threshold: Array) -> Array:
        count = np.searchsorted(self.negated, -threshold, "right")
        return self.weights.of_first(np.where(np.isnan(threshold), 0, count))

    def next_above(self, threshold: Array) -> Array:
        return self.score_at(np.searchsorted(self.negated, -threshold, "left") - 1)

    def next_below(self, threshold: Array) -> Array:
        return self.score_at(np.searchsorted(self.negated, -threshold, "right"))

    def highest_where(self, holds: Callable[[Array], Array]) -> Array:
        """By bisection, the score at the first place that `holds`; all later ones hold too."""
        low, high = np.zeros_like(self.total), np.full_like(self.total, len(self.negated))
        for _ in range(len(self.negated).bit_length()):
            middle = np.minimum((low + high) // 2, len(self.negated) - 1)
            found = holds(middle)
            low, high = np.where(found, low, middle + 1), np.where(found, middle, high)
        return self.score_at(high)


class Curve:
    """Each method gives a number or, with resampled weights, one for each resample."""

    def __init__(self, genuine: Ranking, impostor: Ranking) -> None:
        for kind, ranking in (("genuine", genuine), ("impostor", impostor)):
            if not ranking.count:
                raise InputError(f"there are no {kind} trials")
        self.genuine, self.impostor = genuine, impostor

    @classmethod
    def of(
        cls, scores: Array, genuine: Array, weights: Weights, impostors: Array | None = None
    ) -> Curve:
        of_impostors = Ranking(scores[~genuine], weights[~genuine], impostors)
        return cls(Ranking(scores[genuine], weights[genuine]), of_impostors)

    def errors(self, threshold: Array) -> tuple[Array, Array]:
        """How many false matches and false non-matches."""
        refused = self.genuine.total - self.genuine.accepted(threshold)
        return self.impostor.accepted(threshold), refused

    def rates(self, threshold: Array) -> tuple[Array, Array]:
        """FMR and FNMR."""
        false_matches, refused = self.errors(threshold)
        return ratio(false_matches, self.impostor.total), ratio(refused, self.genuine.total)

    def at_eer(self) -> tuple[Array, Array]:
        """The EER and its threshold, where FMR and FNMR are closest; of two, the stricter."""

        # As floats, since the products of a very large protocol are beyond 64-bit integers.
        genuine, impostors = 1.0 * self.genuine.total, 1.0 * self.impostor.total

        def gap(threshold: Array) -> Array:  # FNMR − FMR in whole numbers, so that ties are exact
            false_matches, refused = self.errors(threshold)
            return refused * impostors - false_matches * genuine

        def crossing(side: Ranking) -> Array:
            return side.highest_where(lambda place: gap(side.score_at(place)) <= 0)

        sides = self.genuine, self.impostor
        lowest = np.fmin(*(side.score_at(np.array(len(side.negated) - 1)) for side in sides))
        loose = np.fmax(np.fmax(*map(crossing, sides)), lowest)  # failures may prevent a crossing
        strict = np.fmin(*(side.next_above(loose) for side in sides))
        threshold = np.where(abs(gap(strict)) <= abs(gap(loose)), strict, loose)
        return np.mean(self.rates(threshold), axis=0), threshold

    def threshold_for_other_trials(self) -> Array:
        """That of the EER, but halfway to the next score below it, as in bob.measure."""
        upper = self.at_eer()[1]
        lower = np.fmax(*(side.next_below(upper) for side in (self.genuine, self.impostor)))
        with np.errstate(invalid="ignore"):  # between two infinities
            middle = lower / 2 + upper / 2
        return np.where((lower < middle) & (middle < upper), middle, upper)

    def reaches(self, fmr: float) -> bool:
        """Whether there are enough impostor trials to measure so low a rate."""
        return Fraction(str(fmr)) * self.impostor.count >= 1

    def threshold_at_fmr(self, fmr: float) -> Array:
        """The lowest threshold with an FMR of at most `fmr`."""
        share, impostor = Fraction(str(fmr)), self.impostor
        exact = impostor.total.astype(object) * share.numerator // share.denominator
        allowed = np.array(exact, np.int64)
        refused = impostor.highest_where(lambda at: impostor.weights.of_first(at + 1) > allowed)
        just_above = np.where(refused == np.inf, np.nan, np.nextafter(refused, np.inf))
        return np.where(np.isnan(refused), -np.inf, just_above)

    def auc(self) -> Array:
        """The chance that a genuine score beats an impostor score; a tie counts half."""
        return self.auc_and_min_dcf(0.5)[0]

    def auc_and_min_dcf(self, prior: float) -> tuple[Array, Array]:
        """Both pass all genuine scores, so they do that together.

        minDCF is the least of P·FNMR + (1 − P)·FMR, over that of the better fixed answer.
        """
        genuine, impostor = self.genuine, self.impostor
        per_match = ratio(np.array(prior), genuine.total)
        per_false_match = ratio(np.array(1 - prior), impostor.total)
        least = 0 * per_match + prior  # for accepting nothing
        lost, before = 0.0, np.zeros_like(genuine.total)  # twice the pairs that impostors win
        for negated, accepted, false_matches in self._at_genuine_scores():
            change = false_matches * per_false_match - accepted * per_match
            least = np.minimum(least, prior + change.min(axis=0))
            places = [np.searchsorted(impostor.negated, negated, s) for s in ("left", "right")]
            has_ties = (places[0] != places[1]).any()
            above = impostor.weights.of_each_first(places[0]) if has_ties else false_matches
            gained = np.diff(accepted, axis=0, prepend=before[None])
            lost += np.einsum("i...,i...->...", gained, above + false_matches, dtype=float)
            before = accepted[-1]
        failed = impostor.weights.total - impostor.accepted(np.array(-np.inf))
        area = 1.0 * before * impostor.total - lost / 2 + (genuine.total - before) * (failed / 2)
        auc = ratio(np.asarray(area), 1.0 * genuine.total * impostor.total)
        return auc, np.maximum(least, 0) / min(prior, 1 - prior)

    def _at_genuine_scores(self) -> Iterator[tuple[Array, Array, Array]]:
        """Some of the distinct genuine scores at a time, negated, and what each would accept."""
        negated = self.genuine.negated
        ends = np.flatnonzero(np.append(negated[1:] != negated[:-1], len(negated) > 0)) + 1
        step = max(1, _VALUES_AT_ONCE // self.genuine.total.size)
        for start in range(0, len(ends), step):
            counts = ends[start : start + step]
            impostors = np.searchsorted(self.impostor.negated, negated[counts - 1], "right")
            accepted = self.genuine.weights.of_each_first(counts)
            yield negated[counts - 1], accepted, self.impostor.weights.of_each_first(impostors)
