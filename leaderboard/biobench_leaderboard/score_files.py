"""The figures of other tools' score files."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

import biobench
from biobench import InputError, OperatingPoints
from biobench_leaderboard.entries import Curves

File = str | Path | tuple[str | Path, str | Path]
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
    """A row of figures for each score file, or for each pair of a genuine and an impostor file.

    With `eval`, the one file holds dev trials, and the row is that of `eval`, with the rates at
    their thresholds. `eval_trials` has its labels, as `trials` has those of the dev file.

    `reading` takes the options of `biobench.read_scores`. `read_as` tells how each was read.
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
            for point in ("eer", "dev_eer") if dev else ("eer",):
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
        from biobench_leaderboard.plots import curve_plots

        for plot in curve_plots(curves):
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
    scores = biobench.Scores(dev["score"][dev["genuine"]], dev["score"][~dev["genuine"]])
    return {"dev": about_dev["source"], "dev_read_as": about_dev["how"], "dev_eer": scores.eer()}


def _figures(
    trials: pd.DataFrame, dev: pd.DataFrame | None, points: OperatingPoints, are_distances: bool
) -> dict[str, Any]:
    """Folds give the accuracy; all else is of the trials pooled."""
    pooled = trials.drop(columns=["fold", "threshold"], errors="ignore")
    has_subjects = "probe_subject" in trials
    dev = None if dev is None else dev.drop(columns=["fold", "threshold"], errors="ignore")
    figures = biobench.all_figures(pooled, points=points, dev=dev)["all"]
    named = dev if dev is not None and "probe_subject" in dev else None
    found = biobench.estimate_figures(pooled, None, points, named)["all"] if has_subjects else {}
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
