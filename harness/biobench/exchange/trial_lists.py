"""Reads a list of trials: a table, a text file in one of the field's layouts, or a .bin file."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from biobench.core.contracts import Array
from biobench.core.datasets import Block, Sample, SampleSet, TrialList
from biobench.core.errors import InputError
from biobench.core.names import folded, name_order
from biobench.core.vectors import groups_of
from biobench.exchange.bins import read_bin
from biobench.exchange.columns import below_header, genuine_in, refuse, without_comments
from biobench.exchange.list_layouts import without_header
from biobench.exchange.spreadsheets import table_text
from biobench.exchange.tables import find_header

MAX_FOLDS = 1000
_BIN_FOLDS = 10
_STEMS = ("image", "img", "path", "file", "filename", "id", "name", "face", "utt")
_SIDES = {"reference": ("1", "_1", "_a", "_x"), "probe": ("2", "_2", "_b", "_y")}
SIDE_COLUMNS = {
    side: (*others, *(stem + ending for stem in _STEMS for ending in _SIDES[side]))
    for side, others in (
        ("reference", ("enrol", "enroll", "gallery", "first", "left")),
        ("probe", ("test", "query", "second", "right")),
    )
}
_OTHER_NAMES = {
    "genuine": ("label", "same", "issame", "is_same", "same_person", "match", "mated", "target"),
    "reference_subject": ("subject1", "subject_1", "subject_a"),
    "probe_subject": ("subject2", "subject_2", "subject_b"),
}


def read_trial_list(path: Path, folds: int | None = None) -> TrialList:
    r"""Read a list of trials, such as LFW's pairs.txt or a verification file of InsightFace.

    Args:
        path: The list.
        folds: Cut it into so many consecutive parts, whatever folds it has itself.

    Returns:
        The trials. Their samples' ids and paths are as the list writes them.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("pairs.txt").write_text("a1.jpg a2.jpg 1\na1.jpg b1.jpg 0\n")
        >>> listed = biobench.read_trial_list(Path("pairs.txt"))
        >>> listed.blocks[0].genuine.tolist()
        [True, False]
    """
    if path.suffix.lower() == ".bin":
        return _from_bin(path, folds)
    table, remarks = listed_trials(path)
    samples, pairs = _samples(table, path)
    genuine = table["genuine"].to_numpy(bool)
    _refuse_contradictions(table, pairs, path)
    numbers = _consecutive(len(pairs), folds) if folds else _folds(table, path)
    if folds:
        remarks = [remark for remark in remarks if "folds" not in remark]
    # A repeat is no further evidence, and would narrow the intervals.
    is_new = ~pd.DataFrame(pairs).assign(fold=numbers).duplicated().to_numpy()
    counts = {
        "repeated trials count once": np.sum(~is_new),
        "trials compare a sample with itself": np.sum(pairs[:, 0] == pairs[:, 1]),
    }
    remarks += [f"{count:,} {what}" for what, count in counts.items() if count]
    numbers = None if numbers is None else numbers[is_new]
    return _listed(samples, pairs[is_new], genuine[is_new], numbers, remarks)


def listed_trials(path: Path) -> tuple[pd.DataFrame, list[str]]:
    """A row for each line, with `reference`, `probe` and `genuine`; and how it was read."""
    whole = table_text(path)
    text = without_comments(whole)
    table, remarks = _with_header(text, path), list[str]()
    if table is None:
        table, remarks = without_header(text, path)
    if table.empty:
        raise InputError(f"{path} holds no trials")
    if comments := len(re.findall(r"(?m)^#[^\s#]", whole)):
        remarks.append(f"{comments:,} lines that start with # are taken for comments")
    return table, remarks


def _from_bin(path: Path, folds: int | None) -> TrialList:
    samples, pairs, genuine = read_bin(path)
    numbers = _consecutive(len(pairs), folds or _BIN_FOLDS)
    if folds or min(len(set(numbers[kind])) for kind in (genuine, ~genuine)) > 1:
        return _listed(samples, pairs, genuine, numbers, [])
    remark = "one tenth of it holds all pairs of one kind, so it has no folds and no accuracy"
    return _listed(samples, pairs, genuine, None, [remark])


def _with_header(text: str, path: Path) -> pd.DataFrame | None:
    header = find_header(text, SIDE_COLUMNS, path, separators=",;\t| ")
    if header is None:
        return None
    table = below_header(text, header, path, needed="probe")
    for name, others in _OTHER_NAMES.items():
        present = [other for other in others if other in table]
        if name not in table and len(present) > 1:
            raise InputError(f"{path}: '{name}' could be {' or '.join(present)}; call it '{name}'")
        if name not in table and present:
            table[name] = table[present[0]]
    for name in table.columns.intersection(["split", "set", "subset"]):
        if table[name].nunique() > 1:
            raise InputError(
                f"{path}: every row would be reported, whatever its '{name}'; keep only the rows "
                "to report, or call the column 'fold'"
            )
    if "reference_subject" not in table or "probe_subject" not in table:
        table = table.drop(columns=["reference_subject", "probe_subject"], errors="ignore")
    for name in table.columns.intersection([*_SIDES, *_OTHER_NAMES, "fold"]):
        other = "probe" if name == "reference" else "reference"
        refuse(table[name] == "", table[other], path, f"is in a trial without its {name}")
    return table.assign(genuine=genuine_in(table, path))


def _samples(table: pd.DataFrame, path: Path) -> tuple[list[Sample], Array]:
    """The distinct samples, and each trial's pair of them."""

    def both(pattern: str) -> pd.Series:
        return pd.concat([table[pattern.format(side)] for side in _SIDES])

    names = both("{}").str.replace("\\", "/").str.removeprefix("./").str.normalize("NFC")
    numbers, ids = names.factorize()
    firsts = np.empty(len(ids), int)
    firsts[numbers[::-1]] = np.arange(len(numbers))[::-1]
    subjects = [""] * len(ids)
    if "probe_subject" in table:
        given = both("{}_subject").str.normalize("NFC")
        codes, spellings = given.factorize()
        lines = np.flatnonzero(codes != codes[firsts][numbers])
        if len(lines):
            line, name = names.index[lines[0]], names.iloc[lines[0]]
            raise InputError(f"{path}, line {line}: '{name}' has another subject on another line")
        if len({*map(folded, spellings)}) < len(spellings):
            raise InputError(
                f"{path}: some subjects differ only in letter case; spell each one way"
            )
        subjects = given.iloc[firsts].tolist()
    # LFW's rows name no file, but their layout does.
    file = table.attrs.get("file", "{name}").format
    samples = [
        Sample(name, subject, Path(file(name=name, subject=subject)))
        for name, subject in zip(map(str, ids), subjects, strict=True)
    ]
    return samples, numbers.reshape(2, -1).T


def _refuse_contradictions(table: pd.DataFrame, pairs: Array, path: Path) -> None:
    genuine = table["genuine"].to_numpy(bool)
    keys = pd.Series(pairs.min(axis=1) * (pairs.max() + 1) + pairs.max(axis=1), table.index)
    is_both = ~genuine & keys.isin(keys[genuine])
    refuse(is_both, table["probe"], path, "is in a pair that another line calls genuine")


def _folds(table: pd.DataFrame, path: Path) -> Array | None:
    if "fold" not in table:
        return None
    codes, names = table["fold"].astype(str).factorize()
    if len(names) > MAX_FOLDS:
        raise InputError(f"{path} has {len(names):,} folds, and the limit is {MAX_FOLDS:,}")
    ordered = sorted(names, key=name_order)
    are_numbers = all(name.isdecimal() and len(name) < 9 for name in names)
    return np.array([int(n) if are_numbers else ordered.index(n) + 1 for n in names])[codes]


def _consecutive(count: int, folds: int) -> Array:
    """As scikit-learn's KFold cuts them, which is what InsightFace uses."""
    sizes = [len(part) for part in np.array_split(np.arange(count), folds)]
    return np.repeat(np.arange(1, folds + 1), sizes)


def _listed(
    samples: Sequence[Sample], pairs: Array, genuine: Array, folds: Array | None, remarks: list[str]
) -> TrialList:
    blocks = [Block.listing(pairs, genuine)]
    if folds is not None:
        blocks = [
            Block.listing(pairs[own], genuine[own], int(folds[own[0]])) for own in groups_of(folds)
        ]
    return TrialList([*map(SampleSet.of, samples)], blocks, remarks=remarks)
