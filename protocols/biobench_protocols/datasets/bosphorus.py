"""Bosphorus: `bsNNN_<CLASS>_<CODE>_<k>.png`, with its landmarks in a `.lm2` file beside it."""

import math
from pathlib import Path
from statistics import fmean

from biobench import Dataset, InputError, Sample, files_in, read_text
from biobench_protocols.datasets.files import images_named, none_found

_NOT_FOR_PUBLICATION = frozenset(f"bs{number:03}" for number in (6, 19, 21, 39, 41, 59, 79))
_MEANS_OF = {
    "left_eye": ("outer left eye corner", "inner left eye corner"),
    "right_eye": ("outer right eye corner", "inner right eye corner"),
    "nose": ("nose tip",),
    "left_mouth": ("left mouth corner",),
    "right_mouth": ("right mouth corner",),
}


def read(folder: Path) -> Dataset:
    files = files_in(folder)
    landmark_files = {path.stem.lower(): path for path in files if path.suffix.lower() == ".lm2"}
    samples = []
    for path, name in images_named(files, r"(bs\d{3})_([a-z]+_[a-z0-9]+)_(\d+)"):
        subject, view = name[1].lower(), name[2].upper()
        if view != "IGN_INV":
            listed = landmark_files.get(path.stem.lower())
            landmarks = _five(read_lm2(listed)) if listed else {}
            samples.append(
                Sample(f"{subject}_{view}_{name[3]}", subject, path, view, {}, landmarks)
            )
    if not samples:
        raise none_found(folder, "bs000_N_N_0.png")
    return Dataset(samples, withheld=_NOT_FOR_PUBLICATION)


def read_lm2(path: Path) -> dict[str, tuple[float, float]]:
    """Points by their name in lower case. Which ones there are depends on the pose."""
    lines = [
        " ".join(line.lower().split()) for line in read_text(path).splitlines() if line.strip()
    ]
    try:
        labels, coordinates = lines.index("labels:"), lines.index("2d image coordinates:")
        points = [(float(x), float(y)) for x, y in map(str.split, lines[coordinates + 1 :])]
        if all(math.isfinite(x + y) for x, y in points):
            return dict(zip(lines[labels + 1 : coordinates], points, strict=True))
    except ValueError:
        pass
    raise InputError(
        f"{path} is no landmark file: it needs 'Labels:', the names, '2D Image coordinates:' and "
        "a line of x and y for each name"
    )


def _five(points: dict[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
    """One that the pose hides is left to the detector."""
    return {
        landmark: (
            fmean(points[name][0] for name in names),
            fmean(points[name][1] for name in names),
        )
        for landmark, names in _MEANS_OF.items()
        if all(name in points for name in names)
    }
