"""Which trials of a score file are genuine: by a column, by the subjects, or by a separate list."""

from pathlib import Path

import numpy as np
import pandas as pd

from biobench.core.errors import InputError, unknown
from biobench.exchange.columns import genuine_in, is_genuine, refuse
from biobench.exchange.scores.bare import read_array
from biobench.exchange.scores.cells import columns_in, is_number, last_lines, separator_of, split
from biobench.exchange.spreadsheets import table_text
from biobench.exchange.trial_lists import listed_trials

_SIDES = ["reference", "probe"]


def with_genuine_label(labels: pd.Series, genuine: str, path: Path) -> pd.Series:
    """1 where the label is `genuine`, and 0 where it is the only other one."""
    labels = labels.astype("category")

    def plain(label: str) -> str | float:
        try:
            return float(label)
        except ValueError:
            return label.casefold()

    values = {label: plain(label) for label in labels.cat.categories[:100]}
    if plain(genuine) not in values.values():
        raise InputError(f"{path}: --genuine-label: {unknown('label', genuine, values)}")
    if len(set(values.values())) > 2:
        raise InputError(f"{path} has more than two labels: {', '.join([*values][:5])}")
    is_it = labels.isin([label for label in values if values[label] == plain(genuine)])
    return is_it.astype(int).astype(str)


def joined(scores: pd.DataFrame, path: Path, listed: Path, genuine: str | None) -> pd.DataFrame:
    """The trials of the list with their scores: by name if both have names, or else in order."""
    trials = _labels_alone(listed, genuine)
    if trials is None:
        if genuine is not None:
            raise InputError(f"--genuine-label is for a column of labels, and {listed} is a list")
        trials = listed_trials(listed)[0]
    if not all(side in table for side in _SIDES for table in (scores, trials)):
        if len(scores) != len(trials):
            raise InputError(
                f"{path} has {len(scores):,} scores without names, and {listed} has "
                f"{len(trials):,} trials"
            )
        return _with(trials, scores)

    given = scores.assign(key=_keys(scores, _SIDES)).drop_duplicates(["key", "score"])
    refuse(given["key"].duplicated(), given["key"], path, "has two different scores")
    known = pd.Index(given["key"])
    straight, swapped = (
        known.get_indexer(pd.Index(_keys(trials, s))) for s in (_SIDES, _SIDES[::-1])
    )
    places = np.where(straight < 0, swapped, straight)
    if (places < 0).any():
        example = " ".join(trials[_SIDES].iloc[int(np.argmax(places < 0))])
        raise InputError(
            f"{path} lacks {np.sum(places < 0):,} of the {len(trials):,} trials of {listed}, such "
            f"as '{example}'"
        )
    return _with(trials, given.iloc[places])


def _with(trials: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    return trials.assign(
        **{name: scores[name].to_numpy() for name in ("score", "fold") if name in scores}
    )


def _labels_alone(path: Path, genuine: str | None) -> pd.DataFrame | None:
    if path.suffix.lower() == ".npy":
        labels = pd.Series(read_array(path).ravel()).astype(str)
    else:
        text = table_text(path)
        last = split((last_lines(text) or [""])[-1], separator_of(text))
        if not last or not all(
            is_number(cell) or is_genuine(cell) is not None for cell in last[:-1]
        ):
            return None
        columns = [column for column in columns_in(text, path) if not column.is_index]
        is_a_row = len(columns[0].cells) == 1
        if len(columns) > 1 and not is_a_row:
            return None
        labels = pd.concat([column.cells for column in columns], ignore_index=is_a_row)
    table = (labels if genuine is None else with_genuine_label(labels, genuine, path)).to_frame(
        "genuine"
    )
    return genuine_in(table, path).to_frame("genuine")


def _keys(table: pd.DataFrame, sides: list[str]) -> pd.Series:
    first, second = (table[side].astype(str).str.replace("\\", "/") for side in sides)
    return first + " " + second
