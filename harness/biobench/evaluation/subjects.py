"""Who is in each trial, as far as that is known."""

import numpy as np
import pandas as pd

from biobench.core.contracts import Array
from biobench.core.datasets import DISTRACTOR


def has_subjects(trials: pd.DataFrame) -> bool:
    sides = ("reference_subject", "probe_subject")
    return all(side in trials and not (trials[side] == "").any() for side in sides)


def subject_numbers(trials: pd.DataFrame) -> tuple[Array, Array, int]:
    """The number of each trial's probe and reference subject, and how many subjects there are.

    Where they have no names, sets that genuine trials link are taken for one subject. Distractors
    are no subjects, and get the number after the last.
    """
    ending = "_subject" if has_subjects(trials) else ""
    probes, references = trials[f"probe{ending}"], trials[f"reference{ending}"]
    is_distractor = np.asarray(trials.get("reference_subject", "") == DISTRACTOR)
    if is_distractor.any():
        first, of_others, count = _numbered(probes, references[~is_distractor])
        second = np.full_like(first, count)
        second[~is_distractor] = of_others
    else:
        first, second, count = _numbered(probes, references)
    if ending:
        return first, second, count

    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    genuine = trials["genuine"].to_numpy()
    ends = first[genuine], second[genuine]
    links = coo_array((np.ones(genuine.sum()), ends), shape=(count, count))
    count, subject = connected_components(links, directed=False)
    subject = np.append(subject, np.int32(count))
    return subject[first], subject[second], count


def _numbered(*columns: pd.Series) -> tuple[Array, Array, int]:
    """Two columns of names as numbers in name order, and how many names there are."""
    sides = [column.factorize() for column in columns]
    names = np.unique(np.concatenate([np.array(found, str) for _, found in sides]))
    first, second = (
        np.searchsorted(names, np.array(found, str)).astype(np.int32)[codes]
        for codes, found in sides
    )
    return first, second, len(names)
