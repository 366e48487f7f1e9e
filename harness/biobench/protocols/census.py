"""What is known of a large protocol's trials without listing them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from biobench.core.contracts import Array
from biobench.core.datasets import DISTRACTOR, Block, SampleSet
from biobench.core.digests import digest
from biobench.core.engines import Design
from biobench.core.errors import InputError
from biobench.core.vectors import distinct, spans, stable_order
from biobench.protocols.groups import Groups
from biobench.protocols.table import MAX_TRIALS, named_trials

MOST_KEPT = 10_000_000  # trials, beyond which a result is a summary
MAX_SUMMARISED = 10**13
TAIL = 250_000  # impostor trials of each stratum that a summary keeps one by one
_FULL_TAILS, _MOST_STRATA = 8, 500  # with more strata than the first, each has a shorter tail
_MOST_GENUINE = MAX_TRIALS // 2


@dataclass(frozen=True)
class Labels:
    """Of a plan's sets, without names. No component gets them.

    A stratum has the trials that count for the same conditions and groups. Each is summarised
    apart, so that all of those get their own tail and their exact number of trials.
    """

    people: Array
    kinds: Array  # sets of one kind are in the same conditions and groups
    strata: Array  # by the reference's kind and the probe's
    tail: int

    def genuine_in(self, block: Block) -> tuple[Array, Array]:
        """Each genuine trial's place among the block's references, and among its probes."""
        enrolled, probing = self.people[block.references], self.people[block.probes]
        if not block.crossed:
            places = np.flatnonzero(enrolled == probing if block.genuine is None else block.genuine)
            return places, places
        order = stable_order(enrolled)
        starts, ends = (np.searchsorted(enrolled[order], probing, s) for s in ("left", "right"))
        if block.once:  # only those before the probe itself
            ends = np.argsort(order)
        if (count := int(np.sum(ends - starts))) > _MOST_GENUINE:
            raise InputError(f"it has {count:,} genuine trials, and the limit is {_MOST_GENUINE:,}")
        return order[spans(starts, ends - starts)], np.arange(len(probing)).repeat(ends - starts)

    def strata_of(self, references: Array, probes: Array) -> Array:
        return self.strata[self.kinds[references], self.kinds[probes]]


def is_large(design: Design) -> bool:
    """Folds have thresholds of their own, and keep every score."""
    is_one_split = len(design.splits) < 2 and design.blocks[0].fold is None
    return is_one_split and sum(map(len, design.blocks)) > MOST_KEPT


def blocks_digest(design: Design) -> str:
    """Stands for a large design's trials, whether its results are summaries or not."""
    sides = [side for block in design.blocks for side in (block.references, block.probes)]
    sets = [design.sets[at] for at in used_sets(sides).tolist()]
    names = ["\n".join([getattr(each, key) for each in sets]) for key in ("id", "subject", "view")]
    return digest([text.casefold().encode(errors="replace") for text in names], design.blocks)


def used_sets(sides: Sequence[Array]) -> Array:
    """The sorted numbers that occur on these sides of blocks."""
    occurs = np.zeros(max(side.max(initial=0) for side in sides) + 1, bool)
    for side in sides:
        occurs[side] = True
    return np.flatnonzero(occurs)


def in_order(block: Block) -> Block:
    """A crossed block by its sets' numbers, so that a tile's features lie together."""
    if block.crossed and block.genuine is not None:
        return block.listed()
    if block.once or not block.crossed:
        return block
    return replace(block, references=np.sort(block.references), probes=np.sort(block.probes))


def labels_of(
    sets: Sequence[SampleSet], design: Design, by_subject: Groups, by_sample: Groups
) -> Labels:
    subjects = np.array([each.subject for each in sets], object)
    features = [np.zeros(len(sets), int)]
    if design.conditions:
        views = pd.Series([each.view for each in sets])
        features += [views.isin(own).to_numpy(int) for own in design.conditions.values()]
    for of_sample in by_sample.values():
        features.append(pd.factorize(np.array([of_sample.get(each.id) for each in sets]))[0])
    of_probes = len(features)
    for of_subject in by_subject.values():
        groups = pd.factorize(np.array([*map(of_subject.get, subjects)]))[0] + 1
        features.append(np.where(subjects == DISTRACTOR, -1, groups))
    kinds = pd.DataFrame(dict(enumerate(features))).groupby([*range(len(features))]).ngroup()
    traits = np.column_stack(features)[np.unique(kinds, return_index=True)[1]]
    _refuse_too_many(len(traits))

    # A trial counts for a group of subjects only if both of its sides are in it.
    references, probes = np.broadcast_arrays(traits[:, None], traits[None])
    counts_for = np.where(references == probes, probes, -1)
    counts_for[references < 0] = -2  # a distractor's trials are in no group, not even overall
    counts_for[..., :of_probes] = probes[..., :of_probes]
    strata = np.unique(counts_for.reshape(-1, len(features)), axis=0, return_inverse=True)[1]
    _refuse_too_many(count := int(strata.max()) + 1)
    tail = TAIL * _FULL_TAILS // max(count, _FULL_TAILS)
    people = pd.factorize(subjects)[0].astype(np.int32)
    return Labels(people, kinds.to_numpy(np.int16), strata.reshape(len(traits), -1), tail)


def outline(sets: Sequence[SampleSet], blocks: Sequence[Block], labels: Labels) -> pd.DataFrame:
    """As a summary without scores: the genuine trials, and a row for each probe's impostors."""
    return as_summary(
        sets, genuine_first(pd.concat([r for b in blocks for r in _outlined(b, labels)]))
    )


def genuine_first(rows: pd.DataFrame) -> pd.DataFrame:
    """And in an order that is the same for every system."""
    genuine = rows[rows["genuine"]]
    keys = [genuine[name] for name in ("reference", "probe", "gallery") if name in rows]
    return pd.concat([genuine.iloc[np.lexsort(keys)], rows[~rows["genuine"]]], ignore_index=True)


def as_summary(sets: Sequence[SampleSet], rows: pd.DataFrame) -> pd.DataFrame:
    """From rows with the sets' numbers to a table with their names."""
    named = named_trials(sets, rows["reference"].to_numpy(), rows["probe"].to_numpy())
    others = [name for name in ("genuine", "gallery", "count", "score") if name in rows]
    return pd.DataFrame(named | {name: rows[name] for name in others}, copy=False)


def block_rows(block: Block, references: Array, probes: Array, **columns: object) -> pd.DataFrame:
    rows = pd.DataFrame({"reference": references, "probe": probes} | columns)
    return rows if block.gallery is None else rows.assign(gallery=np.int16(block.gallery))


def _outlined(block: Block, labels: Labels) -> Iterator[pd.DataFrame]:
    across, down = labels.genuine_in(block)
    if block.crossed:
        probes, partners = block.probes, block.references[:1].repeat(len(block.probes))
        met = np.arange(len(probes)) if block.once else np.full(len(probes), len(block.references))
        impostors = met - np.bincount(down, minlength=len(probes))
    else:
        probes, places = distinct(block.probes)
        partners = block.references[:1].repeat(len(probes))
        impostors = np.bincount(places) - np.bincount(places[down], minlength=len(probes))
    yield block_rows(block, block.references[across], block.probes[down], genuine=True, count=1)
    yield block_rows(block, partners, probes, genuine=False, count=impostors)[impostors > 0]


def _refuse_too_many(count: int) -> None:
    if count > _MOST_STRATA:
        raise InputError(
            f"its conditions and groups overlap in {count:,} ways, and a summary has room for "
            f"{_MOST_STRATA}; name fewer groups, or give --keep-scores"
        )
