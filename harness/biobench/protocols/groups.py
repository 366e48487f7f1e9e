"""Sorts subjects into the groups for which a protocol asks for error rates."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence

from biobench.core.datasets import Sample
from biobench.core.errors import InputError


def subject_groups(
    wanted: Mapping[str, Sequence[float]], samples: Sequence[Sample]
) -> dict[str, dict[str, str]]:
    """For each attribute, each subject's group. Those without the attribute are in none."""
    groups: dict[str, dict[str, str]] = {}
    for attribute, cuts in wanted.items():
        for sample in samples:
            if value := sample.attributes.get(attribute.lower(), "").lower():
                group = _band(value, sorted(cuts), sample) if cuts else value
                groups.setdefault(attribute, {}).setdefault(sample.subject, group)
    return groups


def _band(value: str, cuts: Sequence[float], sample: Sample) -> str:
    try:
        index = bisect_right(cuts, float(value.replace(",", ".")))
    except ValueError:
        raise InputError(f"{sample.id}: '{value}' is not a number, so it has no group") from None
    if index == 0:
        return f"under {cuts[0]:g}"
    if index == len(cuts):
        return f"{cuts[-1]:g} and over"
    return f"{cuts[index - 1]:g} to under {cuts[index]:g}"
