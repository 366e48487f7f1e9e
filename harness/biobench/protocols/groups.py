"""Sorts subjects, or their samples, into the groups for which a protocol asks for error rates."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence

from biobench.core.datasets import Sample, SampleSet
from biobench.core.errors import InputError, unknown
from biobench.core.names import column_name, is_blank

Groups = dict[str, dict[str, str]]  # for each attribute, the group of each name


def groups_among(
    wanted: Mapping[str, Sequence[float]], samples: Sequence[Sample]
) -> tuple[Groups, Groups]:
    """By subject and, for attributes that differ between a subject's samples, by sample.

    Those without a value are in no group.
    """
    by_subject: Groups = {}
    by_sample: Groups = {}
    for attribute, cuts in wanted.items():
        values = ((sample, _value(sample, attribute)) for sample in samples)
        found = [
            (s, _band(v, sorted(cuts), s) if cuts else v) for s, v in values if not is_blank(v)
        ]
        of_subjects = {sample.subject: group for sample, group in found}
        if any(of_subjects[sample.subject] != group for sample, group in found):
            by_sample[attribute] = {sample.id: group for sample, group in found}
        elif found:
            by_subject[attribute] = of_subjects
    return by_subject, by_sample


def unknown_attributes(wanted: Iterable[str], sets: Sequence[SampleSet]) -> Iterator[str]:
    for attribute in wanted:
        samples = [sample for each in sets for sample in each.samples]
        names = {name for sample in samples for name in sample.attributes}
        if column_name(attribute) not in map(column_name, names):
            yield f"groups: {unknown('attribute', attribute, names)}"
        elif all(is_blank(_value(sample, attribute)) for sample in samples):
            yield f"groups: no image has a value for '{attribute}'"


def _value(sample: Sample, attribute: str) -> str:
    own = (v for k, v in sample.attributes.items() if column_name(k) == column_name(attribute))
    return " ".join(next(own, "").lower().split())


def _band(value: str, cuts: Sequence[float], sample: Sample) -> str:
    try:
        number = float(value.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{sample.id}: '{value}' is not a number, so it has no group")
    index = bisect_right(cuts, number)
    if index == 0:
        return f"under {cuts[0]:g}"
    if index == len(cuts):
        return f"{cuts[-1]:g} and over"
    return f"{cuts[index - 1]:g} to under {cuts[index]:g}"
