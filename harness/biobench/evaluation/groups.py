"""Error rates by group, all at one threshold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from biobench.core.contracts import Array
from biobench.core.datasets import DISTRACTOR
from biobench.core.names import name_order
from biobench.evaluation.curves import Curve
from biobench.evaluation.estimates import Estimate, independent_trials
from biobench.evaluation.weights import Weights, weights_of
from biobench.protocols.record import ProtocolRecord

OVERALL, UNKNOWN = "overall", "unknown"


@dataclass(frozen=True)
class Group:
    """`figures` has those of `fnmr`, `fmr`, `eer` and `accuracy` that its trials give."""

    attribute: str
    name: str
    subjects: int
    genuine: int  # trials
    impostors: int
    figures: dict[str, Estimate]


@dataclass(frozen=True)
class Disparity:
    """The highest FMR of a group, over that of all trials."""

    worst: str
    value: float
    low: float
    high: float


def groups_in(trials: pd.DataFrame, protocol: ProtocolRecord) -> Iterator[tuple[Group, Array]]:
    """Each group without its figures, and which trials are its.

    Those are the trials among its subjects or, where a subject's samples differ, of its probes.
    """
    weights = weights_of(trials)
    for attribute, group_of in (protocol.groups | protocol.sample_groups).items():
        is_of_subjects = attribute in protocol.groups
        sides = ["reference_subject", "probe_subject"] if is_of_subjects else ["probe"]
        present = {name for side in sides for name in trials[side].unique()} - {DISTRACTOR}
        members: dict[str, list[str]] = {}
        for name in present:
            members.setdefault(_name_of(group_of.get(name)), []).append(name)
        ordered = sorted(
            members, key=lambda name: (name == UNKNOWN, name[:5] != "under", name_order(name))
        )
        for name, own in ((OVERALL, list(present)), *((name, members[name]) for name in ordered)):
            chosen = np.all([trials[side].isin(own) for side in sides], axis=0)
            count = len(own) if is_of_subjects else trials["probe_subject"][chosen].nunique()
            genuine = int(trials["genuine"][chosen].sum())
            yield (
                Group(attribute, name, count, genuine, weights[chosen].trials - genuine, {}),
                chosen,
            )


def error_rates(
    trials: pd.DataFrame, weights: Weights, chosen: Array, threshold: float
) -> Iterator[tuple[str, Estimate]]:
    """Of the chosen trials."""
    genuine = trials["genuine"].to_numpy()
    is_wrong = (trials["score"].to_numpy() >= threshold) != genuine
    for name, own in (("fnmr", chosen & genuine), ("fmr", chosen & ~genuine)):
        if weights[own].trials:
            yield name, Estimate.of_share(is_wrong[own], weights[own], name == "fnmr")


def group_figures(
    trials: pd.DataFrame, weights: Weights, chosen: Array, threshold: float
) -> Iterator[tuple[str, Estimate]]:
    yield from error_rates(trials, weights, chosen, threshold)
    genuine, score = trials["genuine"].to_numpy(), trials["score"].to_numpy()
    if 0 < genuine[chosen].sum() < weights[chosen].trials:
        eer = Curve.of(score[chosen], genuine[chosen], weights[chosen]).at_eer()[0]
        of_genuine = weights[chosen & genuine]
        yield "eer", Estimate.of(eer, 2 * independent_trials(of_genuine), of_genuine.subjects())
    if "threshold" in trials and chosen.any():
        is_right = (score >= trials["threshold"].to_numpy()) == genuine
        yield "accuracy", Estimate.of_share(is_right[chosen], weights[chosen], False)


def disparity(groups: Sequence[Group]) -> Disparity | None:
    """Among one attribute's groups that have an interval; None if there is nothing to compare.

    The highest of several noisy rates is too high, so the lower bound holds for all groups at once.
    """
    rates = {group.name: group.figures["fmr"] for group in groups if "fmr" in group.figures}
    whole = rates.pop(OVERALL).value
    rates = {name: own for name, own in rates.items() if own.has_interval and name != UNKNOWN}
    if len(rates) < 2 or not whole:
        return None
    stretch = NormalDist().inv_cdf(0.025 / len(rates)) / NormalDist().inv_cdf(0.025)
    worst = max(rates, key=lambda name: rates[name].value)
    low = max(0, *(own.value - stretch * (own.value - own.low) for own in rates.values()))
    high = max(own.high for own in rates.values())
    return Disparity(worst, rates[worst].value / whole, low / whole, high / whole)


def _name_of(group: str | None) -> str:
    return UNKNOWN if group is None else f'"{group}"' if group == OVERALL else group
