"""A CSV file with a row per image: subject, path, and optional view, landmarks and attributes."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path, PureWindowsPath

from biobench import LANDMARKS, Dataset, InputError, Row, Sample, read_table
from biobench_protocols.datasets.files import files_in, folded, refuse_two_spellings, subject_name
from biobench_protocols.wording import first_few

_COLUMNS = {
    "subject": ("subject_id", "person", "identity", "id"),
    "path": ("file", "filename", "file_name", "image"),
}
_COORDINATES = {f"{name}_{axis}" for name in LANDMARKS for axis in "xy"}
_NOT_ATTRIBUTES = {"view", "makeup", *_COLUMNS, *_COORDINATES}
_BLANK = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")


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

    samples = []
    repeats: Counter[str] = Counter()
    for row in read_table(manifest, _COLUMNS):
        image = manifest.parent / row.text("path").replace("\\", "/")
        if not image.exists():  # Windows and macOS ignore letter case, so their lists may too
            image = by_folded_name().get(folded(image), image)
        subject, view = subject_name(row.text("subject"), row.where), view_of(row).lower()
        name = f"{subject}/{view}"
        repeats[name] += 1
        samples.append(
            Sample(
                id=name if repeats[name] == 1 else f"{name}/{repeats[name]}",
                subject=subject,
                path=image,
                view=view,
                attributes={k: v for k, v in row.cells.items() if k and k not in _NOT_ATTRIBUTES},
                landmarks={
                    point: (row.number(f"{point}_x"), row.number(f"{point}_y"))
                    for point in LANDMARKS
                    if any(
                        row.cells.get(f"{point}_{axis}", "").lower() not in _BLANK for axis in "xy"
                    )
                },
            )
        )
    if not samples:
        raise InputError(f"{manifest} lists no images")
    refuse_two_spellings({sample.subject for sample in samples}, manifest)
    return Dataset(samples)


def manifests_in(folder: Path) -> list[Path]:
    return [path for path in files_in(folder) if path.suffix.lower() in (".csv", ".tsv")]


def _only_manifest(folder: Path) -> Path:
    found = manifests_in(folder)
    if len(found) != 1:
        names = first_few(path.name for path in found) or "no CSV file"
        raise InputError(f"{folder} holds {names}; give the path of the manifest itself")
    return found[0]
