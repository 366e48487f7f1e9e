"""All figures of a result with their intervals. Its trials are resampled once, and that is kept."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from biobench.components.memory import remembered
from biobench.core.contracts import Array
from biobench.core.errors import InputError
from biobench.evaluation.estimates import Estimate, estimate_figures, resampled
from biobench.evaluation.points import OperatingPoints
from biobench.evaluation.scores import Scores
from biobench.evaluation.searches import mean_cmc
from biobench.evaluation.subjects import has_subjects
from biobench.protocols.record import ProtocolRecord
from biobench.protocols.table import trials_digest
from biobench.results.storing import Result

_Found = Iterator[tuple[tuple[str, ...], Estimate]]


@dataclass(frozen=True)
class Group:
    attribute: str
    name: str
    subjects: int
    fnmr: Estimate | None
    fmr: Estimate | None  # among members of the group


@dataclass(frozen=True)
class Assessment:
    figures: dict[str, dict[str, Estimate]]  # by condition, then by metric
    cmc: list[float] | None
    points: OperatingPoints
    has_subjects: bool  # otherwise sets that genuine trials link were resampled
    threshold: float  # the one for all groups
    fmr_target: float
    fnmr: Estimate  # at that threshold
    fnmr_at_other_threshold: Estimate | None
    groups: list[Group]


def assess(
    result: Result,
    trials: pd.DataFrame,
    points: OperatingPoints | None = None,
    other_threshold: float | None = None,
) -> Assessment:
    """`trials` is `result.trials()`. `other_threshold` is, say, that of the run without masks."""
    protocol, points = result.record.protocol, points or OperatingPoints()
    if trials_digest(trials) != protocol.trials_sha256:
        raise InputError(f"{result.folder}: scores.parquet lacks the trials that result.json names")
    genuine, score = trials["genuine"].to_numpy(), trials["score"].to_numpy()
    target = 0.01 if np.sum(~genuine) >= 100 else 0.1
    threshold = Scores(score[genuine], score[~genuine]).threshold_at_fmr(target)
    thresholds = [threshold] if other_threshold is None else [threshold, other_threshold]
    found = _remembered(trials, protocol, points, thresholds)

    figures: dict[str, dict[str, Estimate]] = {name: {} for name in (*protocol.conditions, "all")}
    for (kind, *names), estimate in found.items():
        if kind == "figure":
            figures[names[0]][names[1]] = estimate
    return Assessment(
        figures=figures,
        cmc=mean_cmc(trials).tolist() if protocol.has_ranks else None,
        points=points,
        has_subjects=has_subjects(trials),
        threshold=threshold,
        fmr_target=target,
        fnmr=found["rejected", "own"],
        fnmr_at_other_threshold=found.get(("rejected", "other")),
        groups=[
            Group(*group, subjects, found.get(("fnmr", *group)), found.get(("fmr", *group)))
            for group, subjects, _ in _groups(trials, protocol)
        ],
    )


def _groups(
    trials: pd.DataFrame, protocol: ProtocolRecord
) -> Iterator[tuple[tuple[str, str], int, Array]]:
    """Each group's attribute and name, how many subjects it has, and which trials are its.

    Those are the trials among its subjects or, where a subject's samples differ, of its probes.
    """
    for attribute, group_of in (protocol.groups | protocol.sample_groups).items():
        for name in sorted(set(group_of.values()), key=lambda name: (name[:5] != "under", name)):
            members = [member for member, group in group_of.items() if group == name]
            if attribute in protocol.groups:
                sides = [trials[f"{side}_subject"].isin(members) for side in ("reference", "probe")]
                yield (attribute, name), len(members), (sides[0] & sides[1]).to_numpy()
            elif (own := trials["probe"].isin(members).to_numpy()).any():
                yield (attribute, name), trials["probe_subject"][own].nunique(), own


def _remembered(
    trials: pd.DataFrame, protocol: ProtocolRecord, points: OperatingPoints, thresholds: list[float]
) -> dict[tuple[str, ...], Estimate]:
    def as_arrays() -> dict[str, Array]:
        found = dict(_estimates(trials, protocol, points, thresholds))
        columns = {f.name: [getattr(e, f.name) for e in found.values()] for f in fields(Estimate)}
        return {k: np.array(v) for k, v in (columns | {"names": json.dumps(list(found))}).items()}

    # The digest of the trials ignores letter case, which the order of the subjects does not.
    spellings = [own.unique().tolist() for _, own in trials.items() if own.dtype.kind == "O"]
    numbers = [trials[name].to_numpy() for name in ("score", "threshold") if name in trials]
    key = protocol.model_dump(), numbers, spellings, points, thresholds
    arrays = remembered("biobench", key, as_arrays)
    columns = [arrays[f.name] for f in fields(Estimate)]
    rows = zip(*(column if column.ndim > 1 else column.tolist() for column in columns), strict=True)
    names = map(tuple, json.loads(arrays["names"].item()))
    return {name: Estimate(*row) for name, row in zip(names, rows, strict=True)}


def _estimates(
    trials: pd.DataFrame, protocol: ProtocolRecord, points: OperatingPoints, thresholds: list[float]
) -> _Found:
    for condition, figures in estimate_figures(trials, protocol, points).items():
        for name, estimate in figures.items():
            yield ("figure", condition, name), estimate

    genuine, score = trials["genuine"].to_numpy(), trials["score"].to_numpy()
    weights = resampled(trials)
    for whose, threshold in zip(("own", "other"), thresholds, strict=False):
        is_rejected = ~(score[genuine] >= threshold)
        yield ("rejected", whose), Estimate.of_share(is_rejected, weights[genuine], True)
    is_wrong = (score >= thresholds[0]) != genuine
    for group, _, own in _groups(trials, protocol):
        for name, kind in (("fnmr", genuine), ("fmr", ~genuine)):
            if (chosen := own & kind).any():
                share = Estimate.of_share(is_wrong[chosen], weights[chosen], name == "fnmr")
                yield (name, *group), share
