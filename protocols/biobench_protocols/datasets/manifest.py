"""A table with a row per image: subject, path, and optional view, landmarks and attributes."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Literal

from biobench import (
    LANDMARKS,
    Dataset,
    InputError,
    Row,
    Sample,
    files_in,
    is_blank,
    read_table,
    some,
    warn,
)
from biobench_protocols.datasets.files import folded, refuse_two_spellings, subject_name

_COLUMNS = {
    "subject": ("subject_id", "person", "identity", "id"),
    "path": ("file", "filename", "file_name", "image"),
}
_COORDINATES = {f"{name}_{axis}" for name in LANDMARKS for axis in "xy"}
_NOT_ATTRIBUTES = {"view", "makeup", *_COLUMNS, *_COORDINATES}
_LARGEST_FRACTION = 1.5  # as a face may reach beyond the image
_Role = Literal["train", "dev", "eval"]
_WORDS: dict[_Role, str] = {
    "train": "train training world",
    "dev": "dev devel development val valid validation",
    "eval": "eval evaluation test testing",
}
_ROLES = {word: role for role, words in _WORDS.items() for word in words.split()}
_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")


def _view(row: Row) -> str:
    """Without a column of views, each is the name of its file."""
    if "view" in row.cells:
        return row.text("view")
    return PureWindowsPath(row.text("path")).stem


def read(path: Path, view_of: Callable[[Row], str] = _view) -> Dataset:
    """`path` is the manifest or its folder, from which the images' paths start."""
    manifest = _only_manifest(path) if path.is_dir() else path

    @cache
    def by_folded_name() -> dict[str, Path]:
        return {folded(file): file for file in files_in(manifest.parent)}

    samples: dict[tuple[Path, str, str], Sample] = {}
    repeats: Counter[str] = Counter()
    splits: list[tuple[str, Row]] = []
    for row in read_table(manifest, _COLUMNS):
        image = manifest.parent / row.text("path").replace("\\", "/")
        if not image.exists():  # Windows and macOS ignore letter case, so their lists may too
            image = by_folded_name().get(folded(image), image)
        subject, view = subject_name(row.text("subject"), row.where), view_of(row).lower()
        splits.append((subject, row))
        attributes = {k: v for k, v in row.cells.items() if k and k not in _NOT_ATTRIBUTES}
        landmarks, name = _landmarks(row), f"{subject}/{view}"
        if earlier := samples.get((image, subject, view)):
            if (earlier.landmarks, earlier.attributes) != (landmarks, attributes):
                raise InputError(f"{row.where}: an earlier row says otherwise of {image.name}")
            continue
        repeats[name] += 1
        unique = name if repeats[name] == 1 else f"{name}/{repeats[name]}"
        samples[image, subject, view] = Sample(unique, subject, image, view, attributes, landmarks)
    if not samples:
        raise InputError(f"{manifest} lists no images")
    refuse_two_spellings({sample.subject for sample in samples.values()}, manifest)
    return Dataset(list(samples.values()), roles=_roles(splits))


def _roles(rows: list[tuple[str, Row]]) -> dict[str, _Role]:
    """A column `split` that has none of the known words is an attribute like any other."""
    found = [
        (subject, row, _ROLES.get(row.cells.get("split", "").lower())) for subject, row in rows
    ]
    words = sorted({row.cells.get("split", "").lower() for _, row in rows} - {""})
    if not any(role for _, _, role in found):
        if words:
            warn(f"the column split splits nothing: it has {some(words)}, not train, dev, eval")
        return {}
    for meaning, synonyms in _WORDS.items():
        if len(own := [word for word in words if word in synonyms.split()]) > 1:
            raise InputError(
                f"the column split has {' and '.join(own)}, which both mean {meaning} here; call "
                "the subjects that set thresholds dev, and those that are tested eval"
            )
    roles: dict[str, _Role] = {}
    for subject, row, role in found:
        if role is None:
            raise InputError(
                f"{row.where}: split is '{row.cells['split']}', not train, dev or eval"
            )
        if roles.setdefault(subject, role) != role:
            raise InputError(
                f"{row.where}: subject {subject} is in both {roles[subject]} and {role}, and a "
                "split holds whole subjects; if this column tells enrolled images from probes, "
                "call it 'view'"
            )
    return roles


def _landmarks(row: Row) -> dict[str, tuple[float, float]]:
    if _COORDINATES.isdisjoint(row.cells):
        return {}

    def is_given(point: str) -> bool:
        cells = (row.cells.get(f"{point}_{axis}", "") for axis in "xy")
        return not all(is_blank(cell) or cell.lower() == "none" for cell in cells)

    found = {p: (row.number(f"{p}_x"), row.number(f"{p}_y")) for p in LANDMARKS if is_given(p)}
    numbers = [number for point in found.values() for number in point]
    if any(number % 1 for number in numbers) and max(numbers) <= _LARGEST_FRACTION:
        raise InputError(
            f"{row.where}: the landmarks look like fractions of the image; give them in pixels"
        )
    return found


def manifests_in(folder: Path) -> list[Path]:
    return [path for path in files_in(folder) if path.suffix.lower() in _SUFFIXES]


def _only_manifest(folder: Path) -> Path:
    found = manifests_in(folder)
    if len(found) != 1:
        names = some(path.name for path in found) or "no CSV file or spreadsheet"
        raise InputError(f"{folder} holds {names}; give the path of the manifest itself")
    return found[0]
