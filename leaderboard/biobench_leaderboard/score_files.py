"""The figures of other tools' score files."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

import biobench
from biobench import InputError, OperatingPoints
from biobench_leaderboard.entries import Curves

File = str | Path | tuple[str | Path, str | Path]
_OTHER_END = {"_low": "_high", "_high": "_low"}
_SUBJECTS = ("reference_subject", "probe_subject")


def evaluate(
    *files: File,
    eval: File | None = None,
    eval_trials: str | Path | None = None,
    polarity: Literal["similarity", "distance"] | None = None,
    threshold: float | None = None,
    fmr: str | float | Iterable[float] | None = None,
    prior: float = 0.01,
    plots: str | Path | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """A table with a row of figures for each of other tools' score files.

    Args:
        *files: Each is a score file, or a pair of a genuine and an impostor file.
        eval: Scores to test at the thresholds of the one file, which then holds dev trials. The
            row is that of `eval`, with HTER and the rates that it reaches.
        eval_trials: Its labels, as `trials` has those of the dev file.
        polarity: Whether higher or lower scores mean more alike.
        threshold: Also give the error rates here.
        fmr: False match rates at which to give figures; by default the powers of ten.
        prior: The share of genuine trials that minDCF assumes.
        plots: A folder for the curves, as PDF and SVG.
        **reading: The other options of `biobench.read_scores`. The column `read_as` tells how each
            file was read.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("scores.csv").write_text("score,label\\n0.9,1\\n0.4,1\\n0.5,0\\n0.1,0")
        >>> biobench_leaderboard.evaluate("scores.csv")["auc"].item()
        0.75
    """
    points, rows, curves, dev = OperatingPoints.of(fmr, prior), [], {}, None
    if eval is not None:
        if len(files) != 1:
            raise InputError("with --eval, give one file of dev scores")
        if bool(reading.get("trials")) != bool(eval_trials):
            raise InputError("give the labels of both files: --trials for dev, and --eval-trials")
        dev = _read(files[0], polarity=polarity, **reading)
        files, reading = (eval,), reading | {"trials": eval_trials}
    elif eval_trials:
        raise InputError("--eval-trials is for the file of --eval")
    for file in files:
        trials, about = _read(file, polarity=polarity, **reading)
        attacks, sign = np.array(about["attacks"]), -1 if about["distances"] else 1
        row: dict[str, Any] = {"source": about["source"], "read_as": about["how"], "cmc": None}
        if dev:
            row |= _about_dev(*dev, trials, about)
        row |= _figures(trials, dev[0] if dev else None, points, about["distances"])
        if len(attacks):
            row["n_attacks"] = len(attacks)
            for point in (p for p in ("eer", "dev_eer") if f"threshold_at_{p}" in row):
                at_eer = row[f"threshold_at_{point}"]
                accepted = attacks >= (np.inf if at_eer is None else sign * at_eer)
                row[f"attacks_accepted_at_{point}"] = np.mean(accepted)
        if threshold is not None:
            row |= _at_threshold(trials, sign * threshold)
            if len(attacks):
                row["attacks_accepted"] = np.mean(attacks >= sign * threshold)
        rows.append(row)
        if plots:
            curves[row["source"]] = Curves.of(trials, row["cmc"])
    if plots:
        from biobench_leaderboard.plots import Line, curve_plots

        for plot in curve_plots([Line(name, at, curves[name]) for at, name in enumerate(curves)]):
            plot.save(Path(plots), "scores")
    return pd.DataFrame(rows)


def _read(file: File, **options: Any) -> tuple[pd.DataFrame, dict[Any, Any]]:
    paths = file if isinstance(file, tuple) else (file,)
    trials = biobench.read_scores(*paths, **options)
    about, trials.attrs = trials.attrs, {}
    return trials, about | {"source": str(paths[0])}


def _about_dev(
    dev: pd.DataFrame, about_dev: dict[Any, Any], trials: pd.DataFrame, about: dict[Any, Any]
) -> dict[str, Any]:
    """Refuses two files whose thresholds would not carry over, or would be too good."""
    both = f"{about_dev['source']} and {about['source']}"
    if about_dev["distances"] != about["distances"]:
        raise InputError(f"of {both}, one holds distances and the other similarities")
    if np.array_equal(np.sort(dev["score"]), np.sort(trials["score"]), equal_nan=True):
        raise InputError(f"{both} hold the same scores; a threshold has to come from other trials")
    of_dev, of_eval = (
        {n for s in _SUBJECTS if s in t for n in t[s].unique()} for t in (dev, trials)
    )
    if shared := of_dev & of_eval:
        biobench.warn(
            f"{both} share {len(shared):,} subjects, so the threshold may suit the eval trials "
            "better than it would new people"
        )
    return {
        "dev": about_dev["source"],
        "dev_read_as": about_dev["how"],
        "dev_eer": _scores(dev).eer(),
    }


def _figures(
    trials: pd.DataFrame, dev: pd.DataFrame | None, points: OperatingPoints, are_distances: bool
) -> dict[str, Any]:
    """Folds give the accuracy; all else is of the trials pooled."""
    figures = _with_intervals(_pooled(trials), None if dev is None else _pooled(dev), points)
    if "fold" in trials:
        own_dev = dev if dev is not None and _is_repeated_for_each_fold(dev, trials) else None
        if dev is not None:
            parts = (
                dict.fromkeys(trials["fold"], dev)
                if own_dev is None
                else dict(list(dev.groupby("fold")))
            )
            best = {fold: _scores(own).best_threshold() for fold, own in parts.items()}
            trials = trials.assign(threshold=trials["fold"].map(best))
        by_fold = re.compile("accuracy" if own_dev is None else "accuracy|hter|.*_at_dev_")
        figures = {name: value for name, value in figures.items() if not by_fold.match(name)}
        found = _with_intervals(trials, own_dev, points)
        figures |= {name: value for name, value in found.items() if by_fold.match(name)}
    if are_distances:  # back to the file's own scale, on which an interval's ends change places
        for name, value in list(figures.items()):
            if name.startswith("threshold") and value is not None:
                other = re.sub("_(low|high)$", lambda end: _OTHER_END[end[0]], name)
                figures[other] = -value
    return figures


def _with_intervals(
    trials: pd.DataFrame, dev: pd.DataFrame | None, points: OperatingPoints
) -> dict[str, Any]:
    """Only a file that names its subjects has intervals."""
    figures = biobench.all_figures(trials, None, points, dev)["all"]
    if "probe_subject" in trials:
        named = dev if dev is not None and "probe_subject" in dev else None
        for name, each in biobench.estimate_figures(trials, None, points, named)["all"].items():
            figures |= {f"{name}_low": each.low, f"{name}_high": each.high}
    return figures


def _pooled(trials: pd.DataFrame) -> pd.DataFrame:
    return trials.drop(columns=["fold", "threshold"], errors="ignore")


def _is_repeated_for_each_fold(dev: pd.DataFrame, trials: pd.DataFrame) -> bool:
    """As biobench exports dev trials that each fold's own model has scored."""
    if not {"fold", "reference", "probe"} <= set(dev) or set(dev["fold"]) != set(trials["fold"]):
        return False
    return len(dev.drop_duplicates(["reference", "probe"])) * dev["fold"].nunique() == len(dev)


def _scores(trials: pd.DataFrame) -> biobench.Scores:
    return biobench.Scores(trials["score"][trials["genuine"]], trials["score"][~trials["genuine"]])


def _at_threshold(trials: pd.DataFrame, threshold: float) -> dict[str, float]:
    genuine, score = trials["genuine"].to_numpy(), trials["score"].to_numpy()
    rates = dict(zip(("fmr", "fnmr"), _scores(trials).rates(threshold), strict=True))
    if biobench.is_identification(trials):
        open_set = biobench.Searches(trials["probe"].factorize()[0], genuine, score).open_set()
        rates |= dict(zip(("fpir", "fnir"), open_set.rates(np.array(threshold)), strict=True))
    return {name: float(rate) for name, rate in rates.items()}
