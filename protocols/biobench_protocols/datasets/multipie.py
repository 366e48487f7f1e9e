"""Multi-PIE's high-resolution images: `sessionSS/highres/<id>/<id>_<recording>.jpg`."""

import re
from collections import defaultdict
from pathlib import Path

from biobench import Dataset, InputError, Sample, files_in
from biobench_protocols.datasets.files import images_named, none_found


def read(folder: Path) -> Dataset:
    """Only the subjects who came to every session. A view is named like `session01_02`."""
    samples, low_resolution = [], False
    subjects_of = defaultdict(set)
    for path, name in images_named(files_in(folder), r"(\d{3})[_-](?:.*[_-])?(\d\d?)\D*"):
        below = Path(folder.name, path.relative_to(folder)).as_posix().lower()
        session = re.search(r"session[ _-]?0?([1-4])/", below)
        low_resolution |= "multiview/" in below
        if session and re.search(r"high[ _-]?res", below):
            view = f"session0{session[1]}_{int(name[2]):02}"
            samples.append(Sample(f"{name[1]}_{view}", name[1], path, view))
            subjects_of[session[1]].add(name[1])
    if not samples and low_resolution:
        raise InputError(
            f"{folder} holds only Multi-PIE's low-resolution 'multiview' images, which show no "
            "pores; the 'highres' folders are needed"
        )
    if not samples:
        raise none_found(folder, "session01/highres/001/001_01.jpg")
    always = set.intersection(*subjects_of.values())
    return Dataset([sample for sample in samples if sample.subject in always])
