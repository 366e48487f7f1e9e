"""What all of a summary's impostor trials weigh together in each resample.

Its rows only estimate that, to about 1%. With the true weights, an FMR in the tail is the same in
every resample as that of all scores. They travel in the table's `attrs`.
"""

import json
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from biobench.core.contracts import Array
from biobench.core.datasets import Block
from biobench.core.digests import digest
from biobench.evaluation.resampling import ResampledWeights, subject_draws
from biobench.evaluation.subjects import subject_numbers
from biobench.evaluation.weights import IMPOSTOR_TOTALS, Weights


def with_totals(
    summary: pd.DataFrame, sets: Array, blocks: Sequence[Block], conditions: Mapping[str, Array]
) -> pd.DataFrame:
    """`sets` has each row's reference and probe. A condition marks its probes among all sets."""
    of_probes, of_references, count = subject_numbers(summary)
    subjects = np.full(len(conditions["all"]), count, np.int32)  # so distractors weigh one
    subjects[sets[:, 0]], subjects[sets[:, 1]] = of_references, of_probes
    draws, genuine = subject_draws(np.zeros(count, int).tobytes()), sets[summary["genuine"]]

    def of_pairs(references: Array, probes: Array) -> Array:
        return ResampledWeights(draws, subjects[probes], subjects[references]).total

    def of_sets(numbers: Array) -> Array:
        counts = np.bincount(subjects[numbers]).astype(float)
        each = np.arange(len(counts), dtype=np.int32)
        return ResampledWeights(draws, each, np.full_like(each, count), counts).total

    def of_block(block: Block, is_chosen: Array) -> Array:
        if block.once:
            return (of_sets(block.probes) ** 2 - of_pairs(block.probes, block.probes)) // 2
        chosen = is_chosen[block.probes]
        if block.crossed:
            return of_sets(block.references) * of_sets(block.probes[chosen])
        return of_pairs(block.references[chosen], block.probes[chosen])

    totals = {}
    for name, is_chosen in conditions.items():
        if all(is_chosen[block.probes].all() for block in blocks if block.once):
            own = genuine[is_chosen[genuine[:, 1]]]
            every = np.sum([of_block(block, is_chosen) for block in blocks], axis=0)
            totals[name] = (every - of_pairs(own[:, 0], own[:, 1])).tolist()
    summary.attrs[IMPOSTOR_TOTALS] = json.dumps({"draws": _mark(draws), "totals": totals})
    return summary


def totals_in(summary: pd.DataFrame, condition: str, weights: Weights) -> Array | None:
    """None if it is only a part of the table, or if another numpy draws other resamples."""
    assert isinstance(weights, ResampledWeights)
    stored = json.loads(summary.attrs[IMPOSTOR_TOTALS])
    totals = stored["totals"].get(condition, [None])
    holds = totals[0] == weights.trials and stored["draws"] == _mark(weights.draws)
    return np.array(totals, np.int64) if holds else None


def _mark(draws: Array) -> str:
    return digest(draws.shape, draws[:100])
