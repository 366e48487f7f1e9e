"""Finds a run's samples in its files of embeddings."""

import numpy as np

from biobench.components.systems import Stage
from biobench.core.contracts import Array
from biobench.core.errors import InputError, some
from biobench.pipeline.preparing import table_task
from biobench.pipeline.tasks import Task
from biobench.protocols.plan import Plan


class Tables:
    """One for a whole run, so that a file's row cannot stand for two images in two protocols."""

    def __init__(self) -> None:
        self._places: dict[str, list[tuple[Plan, Array]]] = {}  # by the stage's key

    def look_up(self, stage: Stage, plan: Plan) -> tuple[Task, list[str]]:
        """The task that reads the plan's rows, and a note if some are missing."""
        earlier = self._places.setdefault(stage.key, [])
        if not earlier or earlier[-1][0] is not plan:
            places = stage.build().places(plan.images.samples)
            for other in earlier:
                _refuse_double_use(stage, other, (plan, places))
            earlier.append((plan, places))
        places = earlier[-1][1]
        ids = sorted(plan.images.samples[row].id for row in np.flatnonzero(places < 0))
        note = f"{stage.name} lacks {len(ids):,} samples, which count as failed: {some(ids)}"
        return table_task(stage, places), [note] if ids else []


def _refuse_double_use(stage: Stage, first: tuple[Plan, Array], second: tuple[Plan, Array]) -> None:
    (one, _), (other, _) = first, second
    places, *rows = np.intersect1d(first[1], second[1], return_indices=True)
    for place, row, other_row in zip(places, *rows, strict=True):
        differs = one.images.contents[row] != other.images.contents[other_row]
        if place >= 0 and (differs or one.protocol.dataset != other.protocol.dataset):
            raise InputError(
                f"{stage.entry.distribution} would give one embedding to "
                f"'{one.images.samples[row].id}' of {one.protocol.name} and to another image of "
                f"{other.protocol.name}; run each with a file of its own"
            )
