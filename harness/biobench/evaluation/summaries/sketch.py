"""What is kept of one gallery's trials while their tiles pass, and the rows that it ends as."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from biobench.core.contracts import Array
from biobench.core.datasets import Block
from biobench.core.vectors import groups_of
from biobench.evaluation.searches import CANDIDATES
from biobench.evaluation.summaries.impostors import SLAB, TRIAL, Impostors, joined, trials_of
from biobench.evaluation.summaries.kernels import keep_best
from biobench.protocols.census import Labels


class Sketch:
    def __init__(self, labels: Labels, searching: Array) -> None:
        """`searching` has the sorted numbers of the probes whose best candidates are wanted."""
        self._labels, self._searching = labels, searching
        self._genuine = [np.empty(0, TRIAL)]
        # By stratum. Its failed trials are kept apart under ~stratum, as if all scored 0.
        self._impostors: dict[int, Impostors] = defaultdict(lambda: Impostors(labels.tail))
        self._best = np.full((len(searching), CANDIDATES), -np.inf)
        self._candidates = np.full(self._best.shape, -1, np.int32)

    def add(self, tile: Block, scores: Array) -> None:
        """It overwrites `scores`. Those of a crossed tile are a whole matrix, even if `once`."""
        scores = np.require(scores, np.float32 if scores.dtype == np.float32 else float, ["C", "W"])
        scores = scores.reshape(len(tile.probes), -1)
        references = tile.references.astype(np.int32).reshape(-1, scores.shape[1])
        references, probes = np.broadcast_to(references, scores.shape), tile.probes
        failed = np.isnan(scores) if np.isnan(scores.max()) else None

        across, down = self._labels.genuine_in(tile)
        genuine = down, across if tile.crossed else 0
        self._genuine.append(trials_of(scores[genuine], references[genuine], probes[down]))
        left_out: list[Any] = [genuine]
        if tile.once:
            left_out.append(~np.tri(len(probes), k=-1, dtype=bool))
        for places in left_out:
            scores[places] = np.nan
            if failed is not None:
                failed[places] = False

        self._note_candidates(scores, references, probes)
        for stratum, cut in self._cells(tile):
            sides = cut(references), cut(np.broadcast_to(probes[:, None], scores.shape))
            self._impostors[stratum].add(np.ascontiguousarray(cut(scores)), *sides)
            if failed is not None:
                zeros = np.where(cut(failed), np.float32(0), np.float32(np.nan))
                self._impostors[~stratum].add(np.ascontiguousarray(zeros), *sides)

    def arrays(self) -> Iterator[tuple[str, Array]]:
        yield "genuine", joined(self._genuine)
        yield "candidates", self._candidate_trials()
        yield "searching", self._searching
        for stratum, impostors in self._impostors.items():
            yield from ((f"{stratum}/{name}", own) for name, own in impostors.arrays().items())

    def merge(self, other: Mapping[str, Array]) -> None:
        """With the `arrays` of other tiles."""
        self._genuine.append(other["genuine"])
        candidates = other["candidates"]
        score, reference, probe = (candidates[n].copy() for n in ("score", "reference", "probe"))
        self._note_candidates(score[:, None], reference[:, None], probe)
        strata: dict[int, dict[str, Array]] = defaultdict(dict)
        for whole, array in other.items():
            stratum, _, name = whole.rpartition("/")
            if stratum:
                strata[int(stratum)][name] = array
        for number, own in strata.items():
            self._impostors[number].merge(own)

    def rows(self) -> pd.DataFrame:
        """With the sets' numbers. The genuine trials come first."""
        genuine = joined(self._genuine)
        telling = self._telling_candidates(genuine)
        strata = self._labels.strata_of(telling["reference"], telling["probe"])
        parts = [pd.DataFrame(genuine).assign(genuine=True, count=1)]
        for stratum, impostors in sorted(self._impostors.items(), reverse=True):
            trials, counts = impostors.counted(telling[strata == stratum])
            if stratum < 0:
                trials["score"] = np.nan
            parts.append(pd.DataFrame(trials).assign(genuine=False, count=counts))
        return pd.concat(parts, ignore_index=True).drop(columns="depth")

    def _cells(self, tile: Block) -> Iterator[tuple[int, Callable[[Array], Array]]]:
        """Parts of a tile that lie in one stratum, and how to cut each from the tile's matrices."""
        labels = self._labels
        if not tile.crossed:
            strata = labels.strata_of(tile.references, tile.probes)
            for own in groups_of(strata):
                for part in np.split(own, range(SLAB, len(own), SLAB)):
                    yield int(strata[own[0]]), itemgetter((part[None], 0))
        elif labels.strata.any():
            for down in groups_of(labels.kinds[tile.probes]):
                strata = labels.strata_of(tile.references, tile.probes[down[0]])
                for own in groups_of(strata):
                    yield int(strata[own[0]]), itemgetter(np.ix_(down, own))
        else:
            yield 0, itemgetter(slice(None))

    def _note_candidates(self, scores: Array, references: Array, probes: Array) -> None:
        if len(self._searching):
            slots = np.searchsorted(self._searching, probes)
            keep_best(scores, references, slots, self._best, self._candidates)

    def _candidate_trials(self) -> Array:
        slots, places = np.nonzero(self._candidates >= 0)
        found = self._best[slots, places], self._candidates[slots, places]
        return trials_of(*found, self._searching[slots], places)

    def _telling_candidates(self, genuine: Array) -> Array:
        """Each probe's best, and those that are ahead of its mate."""
        candidates = self._candidate_trials()
        mates = pd.Series(genuine["score"]).groupby(genuine["probe"]).max()
        is_ahead = candidates["score"] >= mates.reindex(candidates["probe"]).to_numpy()
        return candidates[is_ahead | (candidates["depth"] == 0)]
