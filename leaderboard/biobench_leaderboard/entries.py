"""All that the leaderboard shows of one result. Its trials are read and resampled once."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from biobench import (
    Array,
    Assessment,
    Estimate,
    OperatingPoints,
    Result,
    Scores,
    Standing,
    assess,
    scores_sha256,
)

_CURVE_POINTS = 150
_WORST_SHOWN = 4
_SAMPLED_TRIALS = 4096


@dataclass(frozen=True)
class Curves:
    """What the plots need, of a size that does not grow with the trials."""

    fmr: Array
    fnmr: Array
    bins: Array
    genuine: Array  # the share in each bin
    impostor: Array
    cmc: list[float] | None

    @classmethod
    def of(cls, trials: pd.DataFrame, cmc: list[float] | None) -> Curves:
        genuine, score = trials["genuine"].to_numpy(), trials["score"].to_numpy()
        scores, counts = Scores.of(trials), np.broadcast_to(trials.get("count", 1), len(trials))
        lowest = min(1e-7, 1 / scores.n_impostor)
        # Evenly along both axes, and ever closer towards the low rates that a DET plot spreads out.
        marks = np.append(
            np.linspace(0, 1, _CURVE_POINTS), np.geomspace(lowest, 0.1, _CURVE_POINTS)
        )
        fmr, fnmr = scores.rates(np.append(_thresholds_near(marks, trials), np.nan))
        plain = score[abs(score) < 1e30]  # not a stand-in for infinity
        low, high = (plain.min(), plain.max()) if len(plain) else (0, 1)
        bins = np.linspace(low, max(high, low + 1e-6 * (abs(low) or 1)), 41)
        shares = [
            np.histogram(score[kind].clip(low, high), bins, weights=counts[kind])[0]
            / counts[kind].sum()
            for kind in (genuine, ~genuine)
        ]
        return cls(fmr, fnmr, bins, shares[0], shares[1], cmc)


@dataclass(eq=False)
class Entry:
    result: Result
    label: str
    scores_sha256: str
    assessment: Assessment
    curves: Curves
    worst: pd.DataFrame  # the most confident errors
    sampled_ranks: Array  # of the scores of some trials, which are the same for a whole board
    fold_accuracies: list[float] = field(default_factory=list)
    clean: Entry | None = None  # the same system on the same trials without masks or degradation
    degraded: list[Entry] = field(default_factory=list)  # the same with degraded probes
    name: str = ""  # shorter than its label, where that is enough
    style: int = 0  # of its line in every plot
    standing: Standing | None = None  # unless it is outside the ranking
    is_swept: bool = False  # it is one of several settings that were tried on the test trials
    checked: str | None = None  # how far, if a record of `verify` is at hand
    copy_of: Entry | None = None  # another row with the same scores

    @property
    def figures(self) -> dict[str, dict[str, Estimate]]:
        return self.assessment.figures

    @property
    def is_distrusted(self) -> bool:
        has_seen = self.result.record.trained_on_test_subjects > 0
        return has_seen or self.checked == "FAILED" or bool(self.assessment.flat)

    @cached_property
    def warnings(self) -> list[str]:
        """But for that about its training data, which has a mark of its own."""
        record = self.result.record
        notes = dict.fromkeys([*record.notes, *self.assessment.flat])
        overlaps = tuple(f"it was trained on {name}," for name in record.overlapping_training)
        return [note for note in notes if not note.startswith(overlaps)]

    @property
    def seconds(self) -> float:
        """For one template and one comparison; 0 if that is unknown."""
        cost = self.result.record.cost
        return cost.template_seconds + cost.comparison_seconds if cost else 0

    @property
    def is_ranked(self) -> bool:
        return not (self.is_distrusted or self.is_swept)

    @cached_property
    def training_data(self) -> str:
        declared = [component.trained_on for component in self.result.record.components]
        named = dict.fromkeys(data or "unknown" for data in declared if data != "nothing")
        return "; ".join(named) or "none"


def make_entry(
    result: Result, points: OperatingPoints | None = None, clean: Entry | None = None
) -> Entry:
    trials, record = result.kept_trials(), result.record
    found = assess(result, trials, points, clean.assessment if clean else None)
    entry = Entry(
        result=result,
        label=record.label + f" seed={record.seed}" * bool(record.seed),
        scores_sha256=scores_sha256(trials["score"].to_numpy()),
        assessment=found,
        curves=Curves.of(trials, found.cmc),
        worst=_worst(trials, found.threshold)[: 0 if found.flat else None],
        sampled_ranks=_sampled_ranks(
            trials[trials["genuine"]] if record.protocol.blocks_sha256 else trials
        ),
        clean=clean,
        is_swept=bool(record.swept),
    )
    if "fold" in trials:
        right = (trials["score"] >= trials["threshold"]) == trials["genuine"]
        entry.fold_accuracies = right.astype(float).groupby(trials["fold"]).mean().tolist()
    return entry


def _sampled_ranks(trials: pd.DataFrame) -> Array:
    count = min(len(trials), _SAMPLED_TRIALS)
    chosen = np.random.default_rng(0).choice(len(trials), count, replace=False)
    return trials["score"].iloc[chosen].rank(na_option="top").to_numpy(np.float32)


def _thresholds_near(marks: Array, trials: pd.DataFrame) -> Array:
    """In rising order, on both sides of where FNMR or FMR is at one of the marks."""
    found = [np.array([-np.inf])]
    score, genuine = trials["score"].to_numpy(), trials["genuine"].to_numpy()
    for kind, shares in ((genuine, marks), (~genuine, 1 - marks)):
        if (own := kind & ~np.isnan(score)).any():
            counts = trials["count"].to_numpy()[own] if "count" in trials else None
            found.append(np.quantile(score[own], shares, method="inverted_cdf", weights=counts))
    thresholds = np.concatenate(found)
    return np.union1d(thresholds, np.nextafter(thresholds, np.inf))


def _worst(trials: pd.DataFrame, common: float) -> pd.DataFrame:
    """The wrong decisions of each kind that lie furthest from their threshold."""
    margin = (trials["score"] - trials.get("threshold", common)).to_numpy()
    genuine = trials["genuine"].to_numpy()
    rejected, accepted = (
        np.flatnonzero(genuine & (margin < 0)),
        np.flatnonzero(~genuine & (margin >= 0)),
    )
    rejected = rejected[np.argsort(margin[rejected], kind="stable")][:_WORST_SHOWN]
    accepted = accepted[np.argsort(margin[accepted], kind="stable")][::-1][:_WORST_SHOWN]
    worst = trials.iloc[np.append(rejected, accepted)][["reference", "probe", "genuine", "score"]]
    return worst.astype({"reference": str, "probe": str})
