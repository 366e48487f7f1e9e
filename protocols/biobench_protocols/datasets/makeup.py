"""FAM and FBD: `NNN_n.jpg` without makeup and `NNN_m.jpg` with it, or a CSV manifest."""

from pathlib import Path

from biobench import Dataset, InputError, Row, Sample, files_in
from biobench_protocols.datasets import manifest
from biobench_protocols.datasets.files import images_named, none_found

_SPELLINGS = {
    "bare": ("bare", "n", "no", "false", "0", "before", "without", "none", "no makeup"),
    "makeup": ("makeup", "m", "y", "yes", "true", "1", "after", "with"),
}
_VIEWS = {spelling: view for view, spellings in _SPELLINGS.items() for spelling in spellings}


def read(path: Path) -> Dataset:
    if path.is_dir():
        samples = []
        for image, name in images_named(files_in(path), r"(\d+)_([nm])"):
            subject, view = name[1], _VIEWS[name[2].lower()]
            samples.append(Sample(f"{subject}/{view}", subject, image, view))
        if samples:
            return Dataset(samples)
        if not manifest.manifests_in(path):
            raise none_found(path, "001_n.jpg and 001_m.jpg, and no CSV manifest")
    return manifest.read(path, _view)


def _view(row: Row) -> str:
    text = row.text("view" if "view" in row.cells else "makeup")
    if text.lower() not in _VIEWS:
        raise InputError(f"{row.where}: is '{text}' with makeup? Write yes or no")
    return _VIEWS[text.lower()]
