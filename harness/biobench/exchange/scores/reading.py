"""Reads other tools' score files. A column's role follows from its name, or from what it holds."""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from biobench.core.errors import InputError, warn
from biobench.core.names import is_blank, name_order
from biobench.evaluation.scores import Scores
from biobench.evaluation.thresholds import fold_thresholds
from biobench.exchange.columns import genuine_in, numbers, refuse
from biobench.exchange.scores import bare
from biobench.exchange.scores.cells import ATTACKS, Column, columns_in, columns_of
from biobench.exchange.scores.labels import joined, with_genuine_label
from biobench.exchange.scores.roles import DISTANCES, Roles, roles_of
from biobench.exchange.spreadsheets import table_text
from biobench.exchange.trial_lists import MAX_FOLDS

Polarity = Literal["similarity", "distance"]
_SUBJECTS = ["reference_subject", "probe_subject"]
_NO_ATTACK = (
    "none",
    "0",
    "false",
    "no",
    "real",
    "licit",
    "live",
    "bonafide",
    "bona fide",
    "bona-fide",
)


def read_scores(
    file: str | Path,
    impostor: str | Path | None = None,
    *,
    polarity: Polarity | None = None,
    score: str | int | None = None,
    label: str | int | None = None,
    genuine_label: str | int | None = None,
    trials: str | Path | None = None,
    histogram: bool | None = None,
    decimal: bare.Decimal | None = None,
) -> pd.DataFrame:
    r"""Read another tool's file of scores, and work out its layout.

    A file that could be read in two ways is refused. The options then say which is meant.

    Args:
        file: The scores. With `impostor`, just the genuine ones, as for pyeer.
        impostor: The file of the impostor scores.
        polarity: "similarity" if higher scores mean more alike, or "distance" if lower ones do.
        score: The column of the scores, by its name or its place from 1.
        label: The column of the labels, by its name or its place from 1.
        genuine_label: The label that marks genuine trials, if that is not 1, true or the like.
        trials: A list of trials, or a file of nothing but labels, for a file that has none.
        histogram: Whether line n of `impostor` counts the scores that equal n.
        decimal: In files of scores alone, whether "0,31" has a decimal "comma", or is two cells.

    Returns:
        A table with `genuine` and `score`, and the names and folds that the file has. Distances
        are negated. Its `attrs` has `how` it was read, whether it held `distances`, and the
        scores of any `attacks`, which are in no row.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("scores.csv").write_text("label,score\n1,0.9\n0,0.2\n")
        >>> biobench.read_scores("scores.csv")[["genuine", "score"]]
           genuine  score
        0     True    0.9
        1    False    0.2
    """
    path, value = Path(file), None if genuine_label is None else str(genuine_label)
    if impostor is not None:
        if (label, genuine_label, trials) != (None, None, None):
            raise InputError("files of genuine and of impostor scores need no labels")
        found = _of_two_files(path, Path(impostor), score, histogram, decimal)
    elif histogram:
        raise InputError("--histogram is for the file of --impostor")
    else:
        found = _of_one_file(path, score, label, value, Path(trials) if trials else None, decimal)
    about = found.attrs
    found.attrs = {}  # which pandas would copy at every step
    for kind, present in (("genuine", found["genuine"]), ("impostor", ~found["genuine"])):
        if not present.any():
            raise InputError(f"{path} has no {kind} trials ({about['how']})")

    are_distances = polarity == "distance" if polarity else about["distances"]
    sign = -1 if are_distances else 1
    found["score"] *= sign
    if not polarity:
        _refuse_reversed(found, path, are_distances, has_labels=impostor is None)
    found = _with_folds(found, path).reset_index(drop=True)
    how = f"{about['how']}; {'lower' if are_distances else 'higher'} means more alike"
    attacks = tuple(sign * np.asarray(about.get("attacks", ())))
    found.attrs = {"how": how, "distances": are_distances, "attacks": attacks}
    return found


def _of_two_files(
    genuine_path: Path,
    impostor_path: Path,
    score: str | int | None,
    histogram: bool | None,
    decimal: bare.Decimal | None,
) -> pd.DataFrame:
    genuine, impostor = (bare.read_bare(p, score, decimal) for p in (genuine_path, impostor_path))
    scores, how = impostor.scores, impostor.how
    if histogram:
        scores, how = bare.from_histogram(scores, impostor_path), "a histogram"
    elif histogram is None and bare.looks_like_a_histogram(scores, genuine.scores):
        raise InputError(
            f"{impostor_path} looks like a histogram, whose line n counts the scores that equal n; "
            "say whether it is one with --histogram or --no-histogram"
        )
    is_genuine = np.arange(len(genuine.scores) + len(scores)) < len(genuine.scores)
    found = pd.DataFrame({"score": np.append(genuine.scores, scores), "genuine": is_genuine})
    how = f"genuine scores from {genuine.how}, impostor scores from {how}"
    found.attrs = {"how": how, "distances": genuine.are_distances and impostor.are_distances}
    return found


def _of_one_file(
    path: Path,
    score: str | int | None,
    label: str | int | None,
    value: str | None,
    listed: Path | None,
    decimal: bare.Decimal | None,
) -> pd.DataFrame:
    columns = [] if listed and path.suffix.lower() == ".npy" else _columns(path)
    if listed and (decimal or _has_no_names(columns)):
        only = bare.read_bare(path, score, decimal)
        found = joined(pd.DataFrame({"score": only.scores}), path, listed, value)
        return _described(
            found, f"scores from {only.how}, labels from {listed} in order", only.are_distances
        )
    if len(columns) == 1:
        raise InputError(
            f"{path} holds scores alone; give their labels as --trials FILE, or two files as "
            "--genuine FILE --impostor FILE"
        )

    roles = roles_of(columns, path, score, label)
    if listed and not {"reference", "probe"} <= roles.others.keys():
        roles.others |= _sides(roles, columns, path)
    table = pd.DataFrame({role: column.cells for role, column in roles.others.items()})
    table["score"] = numbers(roles.score.cells, path)
    are_distances = bool(DISTANCES.intersection(roles.score.name.split("_")))
    if listed:
        found = joined(table, path, listed, value)
        how = f"scores from {roles.score}, labels of {len(found):,} trials from {listed}"
        return _described(found, how, are_distances)

    is_attack = _attacks(roles)
    found, source = _labelled(table[~is_attack], roles, value, path)
    if label is None and roles.label and _is_a_threshold(found):
        doubt = (
            f"{path}: {roles.label} follows from the score, and may be the system's own decision"
        )
        has_rivals = any(len(column.meanings) == 2 for column in roles.unused(columns))
        if roles.label_may_be_a_decision or has_rivals:
            raise InputError(f"{doubt}; name the true labels with --label")
        if not roles.label.name:
            warn(doubt)
    how = f"scores from {roles.score}, {source}" + f", {is_attack.sum():,} attacks apart" * bool(
        is_attack.any()
    )
    found = _described(found, how, are_distances)
    found.attrs["attacks"] = tuple(table["score"][is_attack])
    return found


def _has_no_names(columns: list[Column]) -> bool:
    """One column or one row of scores, perhaps after an index; or a matrix."""
    rest = [column for column in columns if not column.is_index]
    if len(rest) < 2 or all(c.is_numeric and len(c.cells) == 1 for c in rest):
        return True
    return all(column.has_fractions for column in rest)


def _sides(roles: Roles, columns: list[Column], path: Path) -> dict[str, Column]:
    """The first two columns of names. With fewer, scores could only be taken in order."""
    others = [c for c in columns if c not in (roles.score, roles.label, roles.others.get("fold"))]
    names = [c for c in others if not (c.has_fractions or c.meanings or c.is_index)]
    names.sort(key=lambda column: column.is_numeric)
    if len(names) == 1:
        raise InputError(f"{path}: {names[0]} names its trials, but a list has two names for each")
    return dict(zip(("reference", "probe"), names, strict=False))


def _columns(path: Path) -> list[Column]:
    if path.suffix.lower() != ".npy":
        return columns_in(table_text(path), path)
    array = bare.read_array(path)
    if array.ndim == 2 and len(array) == 2 < array.shape[1]:
        array = array.T
    is_table = array.ndim == 2 and 1 < array.shape[1] <= 8
    return columns_of(array if is_table else array.reshape(-1, 1)[:1], path)


def _attacks(roles: Roles) -> pd.Series:
    is_attack = pd.Series(False, roles.score.cells.index)
    if kinds := roles.others.get("attack"):
        named = [k for k in kinds.cells.unique() if not (is_blank(k) or k.lower() in _NO_ATTACK)]
        is_attack |= kinds.cells.isin(named)
    if real := roles.others.get("probe_subject"):  # as bob's older lists have it
        is_attack |= real.cells.str.match("attack(/|$)")
    if roles.label:
        is_attack |= roles.label.cells.isin([v for v in roles.label.values if v.lower() in ATTACKS])
    return is_attack


def _labelled(
    table: pd.DataFrame, roles: Roles, value: str | None, path: Path
) -> tuple[pd.DataFrame, str]:
    """With the column `genuine`, and where that comes from."""
    has_subjects = all(name in table for name in _SUBJECTS)
    for name in _SUBJECTS * has_subjects:
        refuse(table[name] == "", roles.score.cells, path, f"is a score without its {name}")
    if roles.label:
        labels = roles.label.cells[table.index]
        table = table.assign(
            genuine=labels if value is None else with_genuine_label(labels, value, path)
        )
        source = f"labels from {roles.label}" + f" ({value} is genuine)" * (value is not None)
    elif has_subjects and value is None:
        first, second = (roles.others[name] for name in _SUBJECTS)
        source = f"genuine where {first} equals {second}"
    else:
        raise InputError(
            f"{path} needs a column 'genuine', or reference_subject and probe_subject; name its "
            "true labels with --label, or give a list of trials as --trials FILE"
        )
    table = table.assign(genuine=genuine_in(table, path))
    is_spelt_alike = "reference" in table and "probe" in table and not has_subjects
    if is_spelt_alike and table["genuine"].equals(
        (table["reference"] == table["probe"]).astype(bool)
    ):
        table = table.rename(columns={"reference": _SUBJECTS[0], "probe": _SUBJECTS[1]})
    return table, source


def _described(table: pd.DataFrame, how: str, are_distances: bool) -> pd.DataFrame:
    subjects = _SUBJECTS if all(name in table for name in _SUBJECTS) else []
    names = [name for name in ("reference", "probe", "fold", *subjects) if name in table]
    found = table[["score", "genuine", *names]].astype(dict.fromkeys(names, "category"))
    found.attrs = {"how": how + ", with folds" * ("fold" in names), "distances": are_distances}
    return found


def _is_a_threshold(trials: pd.DataFrame) -> bool:
    first, second = (trials["score"][trials["genuine"] == kind] for kind in (True, False))
    return bool(first.min() >= second.max() or first.max() <= second.min())


def _refuse_reversed(
    trials: pd.DataFrame, path: Path, are_distances: bool, has_labels: bool
) -> None:
    scored = trials["score"].notna().to_numpy()
    values, same = trials["score"].to_numpy()[scored], trials["genuine"].to_numpy()[scored]
    if 0 < same.sum() < len(same) and Scores(values[same], values[~same]).auc() < 0.5:
        found = "genuine scores are lower than impostor scores, as distances would be"
        if are_distances:
            found = "genuine trials have the larger distances, so the polarity is reversed"
        labels = ", or, if 0 marks the genuine trials, give --genuine-label 0" * has_labels
        raise InputError(
            f"{path}: {found}; say which they are with --distance or --similarity{labels}"
        )


def _with_folds(trials: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Numbered, each with the most accurate threshold of the others."""
    if "fold" not in trials:
        return trials
    names = trials["fold"].astype(str)
    refuse(names == "", trials["score"], path, "is a score without its fold")
    ordered = sorted(names.unique(), key=name_order)
    if len(ordered) > MAX_FOLDS:
        raise InputError(f"{path} has {len(ordered):,} folds, and the limit is {MAX_FOLDS:,}")
    if len(ordered) < 2:
        return trials.drop(columns="fold")
    trials = trials.assign(fold=pd.Index(ordered).get_indexer(pd.Index(names)) + 1)
    for number, name in enumerate(ordered, 1):
        if trials["genuine"][trials["fold"] != number].nunique() < 2:
            raise InputError(f"{path}: the folds other than {name} lack genuine or impostor trials")
    return trials.assign(threshold=fold_thresholds(trials, {}))
