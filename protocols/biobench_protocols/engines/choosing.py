"""What the engines share: choosing samples by view, and drawing lots."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from fnmatch import translate
from pathlib import Path

import pandas as pd

from biobench import InputError, Sample, name_order, some, unknown


def shuffled(names: Iterable[str], *salt: object) -> list[str]:
    """A random order that, unlike a random generator's, is the same in every version of numpy."""
    return sorted(
        names, key=lambda name: (hashlib.sha256(f"{salt}{name.casefold()}".encode()).digest(), name)
    )


def dealt(subjects: Iterable[str], hands: int, seed: int) -> list[list[tuple[str, str]]]:
    """The subjects in equal hands, each with another of its hand to be its impostor."""
    order = shuffled(subjects, seed)
    dealt = [order[hand::hands] for hand in range(hands)]
    return [list(zip(hand, hand[1:] + hand[:1], strict=True)) for hand in dealt]


def with_view(samples: Iterable[Sample], patterns: Sequence[str]) -> list[Sample]:
    """Those whose view matches a pattern, in name order."""
    wanted = re.compile("|".join(translate(pattern.lower()) for pattern in patterns) or "(?!)")
    found = (sample for sample in samples if wanted.match(sample.view.lower()))
    return sorted(found, key=lambda sample: name_order(sample.id))


def absent_views(samples: Sequence[Sample], patterns: Iterable[str]) -> list[str]:
    """A message for each pattern that no sample matches."""
    examples = {sample.view.lower(): sample for sample in samples}
    absent = [p for p in dict.fromkeys(patterns) if not with_view(examples.values(), [p])]
    return [f"for this data, {unknown('view', pattern, examples)}" for pattern in absent]


def first_of_each(samples: Sequence[Sample]) -> dict[str, Sample]:
    first: dict[str, Sample] = {}
    for sample in samples:
        first.setdefault(sample.subject, sample)
    return first


def conditions_of(
    patterns: dict[str, list[str]], probes: Iterable[Sample]
) -> tuple[dict[str, list[str]], list[str]]:
    """The probes' views in each condition, and a message if some have none."""
    if "all" in patterns:
        raise InputError("'all' always pools every trial, so no condition can be called that")
    examples = {probe.view: probe for probe in probes}.values()
    found = {
        name: sorted(s.view for s in with_view(examples, own)) for name, own in patterns.items()
    }
    empty = [name for name, views in found.items() if not views]
    return found, [f"no probes for {some(empty, 12)}"] if empty else []


def samples_in(trials: pd.DataFrame, reference_view: str) -> list[Sample]:
    """Those that a result's table of trials names. It does not tell the references' view."""
    references = trials[["reference", "reference_subject"]].drop_duplicates()
    probes = trials[["probe", "probe_subject", "view"]].drop_duplicates()
    rows = [*references.assign(view=reference_view).to_numpy(), *probes.to_numpy()]
    return list(
        {name: Sample(name, subject, Path(), view) for name, subject, view in rows}.values()
    )
