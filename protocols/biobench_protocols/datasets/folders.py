"""A folder per subject. An image's view is its path below that folder, without the suffix."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from biobench import FEWEST_SUBJECTS, Dataset, InputError, Sample, files_in, is_image, some, warn
from biobench_protocols.datasets.files import folded, refuse_two_spellings, subject_name

_PARTS = re.compile(
    r"(train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval(uation)?|gallery|probes?|query|"
    r"enroll?(ment)?)([\W_]?(set|data|images))?",
    re.IGNORECASE,
)
_FEW_FOLDERS, _MANY_BELOW = 8, 10


def read(folder: Path) -> Dataset:
    files = files_in(folder)
    images = list(filter(is_image, files))
    below = [path.relative_to(folder).with_suffix("").parts for path in images]
    # An archive often unpacks into a folder of its own, and one subject makes no dataset.
    while len({parts[0] for parts in below if parts[1:]}) == 1 and max(map(len, below)) > 2:
        below = [parts[1:] or parts for parts in below]
    _refuse_another_layout(folder, [parts for parts in below if parts[1:]])
    samples = []
    for path, (subject, *rest) in zip(images, below, strict=True):
        if rest:
            subject, view = subject_name(subject, path), folded("/".join(rest))
            samples.append(Sample(f"{subject}/{view}", subject, path, view))
    if not samples:
        raise InputError(f"{folder} holds no folder with images; each subject needs one")
    if loose := len(images) - len(samples):
        warn(f"{loose:,} images in {folder} are in no subject's folder, and are left out")
    if others := [f for f in files if f.parent != folder and not is_image(f)]:
        names = some(str(file.relative_to(folder)) for file in others)
        warn(f"{len(others):,} files in {folder} are no images that can be read: {names}")
    refuse_two_spellings({sample.subject for sample in samples}, folder)
    return Dataset(samples)


def _refuse_another_layout(folder: Path, below: Sequence[tuple[str, ...]]) -> None:
    """Where the first folders are parts or sessions, and the subjects are the next ones."""
    tops = sorted({parts[0] for parts in below})
    inner = {parts[:2] for parts in below if len(parts) > 2}
    named = [top for top in tops if _PARTS.fullmatch(top)]
    are_named_as_parts = len(named) > 1 or any(top in named for top, _ in inner)
    # As in before/anna.png and after/anna.png, where the subjects are the files.
    names = Counter(parts[1] for parts in below if len(parts) == 2 and not parts[1].isdecimal())
    shared = sum(count > 1 for count in names.values())
    many = _MANY_BELOW * (1 if len(tops) < FEWEST_SUBJECTS else len(tops))
    hold_the_subjects = len(tops) <= _FEW_FOLDERS and max(len(inner), shared) >= many
    if are_named_as_parts or hold_the_subjects:
        raise InputError(
            f"{folder} has the folders {some(named or tops)}, which look like parts of a "
            "dataset and not like subjects; give one of them as the data, or list the images "
            "with their subjects in a manifest"
        )
