"""The leaderboard's commands as Python calls."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

import biobench
from biobench import InputError, OperatingPoints, difference
from biobench_leaderboard.boards import Board, boards
from biobench_leaderboard.entries import Curves, make_entry
from biobench_leaderboard.names import in_order

Folder = str | Path
_USUAL_FOLDERS = (Path("results"), Path("leaderboard/results"))
_USUAL_RECORD = Path("leaderboard/verified.json")
Rates = str | float | Iterable[float] | None


def report(
    *folders: Folder, fmr: Rates = None, prior: float = 0.01, verified: Folder | None = None
) -> pd.DataFrame:
    """The stored results, a row per system and condition, in the leaderboard's order.

    Each figure has its interval in `NAME_low` and `NAME_high`. Rows are comparable only where they
    have the same number in `board`. `verified` is the file of `biobench verify --record`.
    """
    return as_table(stored_boards(folders, OperatingPoints.of(fmr, prior), verified))


def site(
    out: Folder,
    *folders: Folder,
    faces_from: Mapping[str, Folder] | None = None,
    verified: Folder | None = None,
) -> Path:
    """Write the static site, and return its front page. With `faces_from`, errors show faces."""
    from biobench_leaderboard.website import write_site

    return write_site(stored_boards(folders, verified=verified), Path(out), faces_from)


def compare(
    first: Folder, second: Folder, *, fmr: Rates = None, prior: float = 0.01
) -> pd.DataFrame:
    """`first` − `second` for each condition and figure, with its 95% interval and p-value."""
    results = [biobench.load_result(folder) for folder in (first, second)]
    one, other = (result.record.protocol for result in results)
    if (one.trials_sha256, one.fingerprint) != (other.trials_sha256, other.fingerprint):
        raise InputError(
            f"the results are not on the same trials and images ({one.name}, data "
            f"{one.fingerprint[:10]}; {other.name}, data {other.fingerprint[:10]})"
        )
    for result in results:
        if result.record.trained_on_test_subjects:
            biobench.warn(f"{result.record.label} was trained on some of the test subjects")
    points = OperatingPoints.of(fmr, prior)
    a, b = (make_entry(result, points).figures for result in results)
    rows = [
        (
            condition,
            name,
            own[name].value,
            theirs.value,
            *vars(difference(own[name], theirs)).values(),
        )
        for condition, own in a.items()
        for name in in_order(own)
        if not name.startswith("threshold")  # each system has its own scale
        and (theirs := b.get(condition, {}).get(name))
    ]
    columns = ["condition", "metric", "first", "second", "difference", "low", "high", "p_value"]
    table = pd.DataFrame(rows, columns=columns)
    table.attrs["prior"] = points.prior
    return table


def evaluate(
    *files: Folder | tuple[Folder, Folder],
    polarity: Literal["similarity", "distance"] | None = None,
    threshold: float | None = None,
    fmr: Rates = None,
    prior: float = 0.01,
    plots: Folder | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """A row of figures for each score file, or for each pair of a genuine and an impostor file.

    `reading` takes the options of `biobench.read_scores`. `read_as` tells how each was read.
    """
    points, rows, curves = OperatingPoints.of(fmr, prior), [], {}
    for file in files:
        paths = file if isinstance(file, tuple) else (file,)
        trials = biobench.read_scores(*paths, polarity=polarity, **reading)
        about, trials.attrs = trials.attrs, {}
        attacks, sign = np.array(about["attacks"]), -1 if about["distances"] else 1
        row: dict[str, Any] = {"source": str(paths[0]), "read_as": about["how"], "cmc": None}
        row |= _figures(trials, points, about["distances"])
        if len(attacks):
            at_eer = np.inf if row["threshold_at_eer"] is None else sign * row["threshold_at_eer"]
            row |= {
                "n_attacks": len(attacks),
                "attacks_accepted_at_eer": np.mean(attacks >= at_eer),
            }
        if threshold is not None:
            row |= _at_threshold(trials, sign * threshold)
            if len(attacks):
                row["attacks_accepted"] = np.mean(attacks >= sign * threshold)
        rows.append(row)
        if plots:
            curves[row["source"]] = Curves.of(trials, row["cmc"])
    if plots:
        from biobench_leaderboard.plots import curve_plots

        for plot in curve_plots(curves):
            plot.save(Path(plots), "scores")
    return pd.DataFrame(rows)


def stored_boards(
    folders: Sequence[Folder], points: OperatingPoints | None = None, verified: Folder | None = None
) -> list[Board]:
    results = biobench.load_results(folders or [f for f in _USUAL_FOLDERS if f.is_dir()])
    if verified is None and _USUAL_RECORD.is_file():
        verified = _USUAL_RECORD
    found = boards(results, points, biobench.Verifications.read(verified) if verified else None)
    if not found:
        where = " or ".join(map(str, folders or _USUAL_FOLDERS))
        raise InputError(f"no results in {where}; `biobench run demo` makes some")
    return found


def as_table(found: Sequence[Board]) -> pd.DataFrame:
    rows = []
    for number, board in enumerate(found):
        for entry, place in zip(board.entries, board.places, strict=True):
            record = entry.result.record
            for condition, figures in entry.figures.items():
                row: dict[str, Any] = {
                    "board": number,
                    "protocol": board.protocol.name,
                    "condition": condition,
                    "place": place,
                    "system": record.system,
                    "label": entry.label,
                    "training_data": entry.training_data,
                    "shares_people": bool(record.overlapping_training),
                    "checked": entry.checked or "no",
                    "copy_of": entry.copy_of and entry.copy_of.label,
                    "min_dcf_prior": entry.assessment.points.prior,
                }
                for name, each in figures.items():
                    row |= {name: each.value, f"{name}_low": each.low, f"{name}_high": each.high}
                cost = record.cost.model_dump() if record.cost else {}
                rows.append(row | cost | {"folder": str(entry.result.folder)})
    return pd.DataFrame(rows).astype({"place": "Int64"})


def _figures(trials: pd.DataFrame, points: OperatingPoints, are_distances: bool) -> dict[str, Any]:
    """Folds give the accuracy; all else is of the trials pooled."""
    pooled = trials.drop(columns=["fold", "threshold"], errors="ignore")
    has_subjects = "probe_subject" in trials
    figures = biobench.all_figures(pooled, points=points)["all"]
    found = biobench.estimate_figures(pooled, points=points)["all"] if has_subjects else {}
    if "fold" in trials:
        by_fold = biobench.all_figures(trials, points=points)["all"]
        figures |= {name: by_fold[name] for name in ("accuracy", "accuracy_std")}
        if has_subjects:
            found["accuracy"] = biobench.estimate_figures(trials, points=points)["all"]["accuracy"]
    ends = {name: (each.low, each.high) for name, each in found.items()}
    for name, value in figures.items() if are_distances else ():
        if name.startswith("threshold") and value is not None:  # back to the file's own scale
            figures[name] = -value
            if name in ends:
                ends[name] = -ends[name][1], -ends[name][0]
    for name, (low, high) in ends.items():
        figures |= {f"{name}_low": low, f"{name}_high": high}
    return figures


def _at_threshold(trials: pd.DataFrame, threshold: float) -> dict[str, float]:
    genuine, score = trials["genuine"].to_numpy(), trials["score"].to_numpy()
    rates = dict(
        zip(
            ("fmr", "fnmr"),
            biobench.Scores(score[genuine], score[~genuine]).rates(threshold),
            strict=True,
        )
    )
    if biobench.is_identification(trials):
        open_set = biobench.Searches(trials["probe"].factorize()[0], genuine, score).open_set()
        rates |= dict(zip(("fpir", "fnir"), open_set.rates(np.array(threshold)), strict=True))
    return {name: float(rate) for name, rate in rates.items()}
