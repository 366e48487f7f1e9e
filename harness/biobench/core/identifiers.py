"""Tells which sample a name in somebody's file means."""

import re
from collections.abc import Iterator, Sequence

from biobench.core.datasets import Sample
from biobench.core.errors import InputError, warn
from biobench.core.names import folded

_SUFFIX = re.compile(r"\.[a-z][a-z0-9]{1,3}$")
_FROM_ELSEWHERE = re.compile(r"[/\\~]|\.\.|[A-Za-z]:")


def match_ids(names: Sequence[str], samples: Sequence[Sample]) -> list[int]:
    """Find which of the names in a user's file stands for each sample.

    A name is a sample's id, or the end of its path, with or without the suffix and in any letter
    case. Absolute paths from another machine are found too, with a warning.

    Args:
        names: The names, without repeats.
        samples: The samples to look for.

    Returns:
        For each sample, the position of its name in `names`, or −1 if it has none.

    Examples:
        >>> from pathlib import Path
        >>> ada = biobench.Sample("1", "Ada", Path("photos/ada.jpg"))
        >>> bo = biobench.Sample("2", "Bo", Path("photos/bo.jpg"))
        >>> biobench.match_ids(["cy.jpg", "ada"], [ada, bo])
        [1, -1]
    """
    positions = {name: at for at, name in enumerate(names)}
    found = [positions.get(sample.id, -1) for sample in samples]
    taken = set(found)
    if -1 not in taken or len(taken) > len(names):
        return found

    paths = {at: _as_path(name) for at, name in enumerate(names) if at not in taken}
    by_path = _by_path(paths, samples, found)
    if not by_path and len(taken) == 1 and all(map(_FROM_ELSEWHERE.match, names)):
        while not by_path and (paths := _without_first_folder(paths)):
            by_path = _by_path(paths, samples, found)
        for index, at in list(by_path.items())[:1]:
            warn(f"'{names[at]}' is taken to be {samples[index].path}, and so on")

    owners: dict[int, Sample] = {}
    for index, at in by_path.items():
        other = owners.setdefault(at, samples[index])
        if other.id != samples[index].id:
            raise InputError(
                f"'{names[at]}' could be the sample '{other.id}' or '{samples[index].id}'; "
                "name samples by their ids, or by more of their paths"
            )
        found[index] = at
    return found


def _by_path(paths: dict[int, str], samples: Sequence[Sample], found: list[int]) -> dict[int, int]:
    """From the positions of the samples that are not `found` yet to those of their paths."""
    positions = {_SUFFIX.sub("", path): at for at, path in paths.items()}
    if len(positions) < len(set(paths.values())):  # here the suffix tells files apart
        positions = {}
    positions |= {path: at for at, path in paths.items()}
    matches = {}
    for index, sample in enumerate(samples):
        if found[index] < 0:
            spelling = next((each for each in _spellings(sample) if each in positions), None)
            if spelling is not None:
                matches[index] = positions[spelling]
    return matches


def _spellings(sample: Sample) -> Iterator[str]:
    """The most telling first."""
    rest = _as_path(str(sample.path))
    while rest:
        yield rest
        yield _SUFFIX.sub("", rest)
        rest = rest.partition("/")[2]
    yield _as_path(sample.id)


def _as_path(name: str) -> str:
    return folded(name).replace("\\", "/").removeprefix("./").lstrip("/")


def _without_first_folder(paths: dict[int, str]) -> dict[int, str]:
    """Nothing, if they do not all start in the same folder."""
    parts = {at: path.partition("/") for at, path in paths.items()}
    is_shared = len({folder for folder, _, _ in parts.values()}) == 1
    rests = {at: rest for at, (_, _, rest) in parts.items()}
    return rests if is_shared and all(rests.values()) else {}
