"""Before a user's method is trusted, it answers a small question on a few of the real inputs.

Every run asks anew. The answer becomes a part of the address of all that the method computes, so
whatever changes it misses the cache, be it a file, a library or the environment.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from biobench.components.footprints import contents
from biobench.components.random_states import stir_random_state
from biobench.core.contracts import Array
from biobench.core.digests import digest
from biobench.core.errors import ComponentError, MachineError
from biobench.core.storage import CacheEntry, DamagedEntry
from biobench.pipeline.guests import Guests
from biobench.pipeline.isolation import isolated
from biobench.pipeline.tasks import Arrays, Task
from biobench.protocols.training import Training

FEW = 4  # faces or rows
DISTANCES = "its scores are distances, as {}; higher must mean more alike, so negate them"

# Asking gives arrays, of which the first is the method's output; none if no input was usable.
Ask = Callable[[], list[Array]]

_TRAINING_PAIRS = (16, 128, None)  # of each kind; the next is tried where a fit needs more
_ROUNDING = 0.01  # of the output's spread
_RANDOM_START = (
    "it answers differently each time it is {}, so that its outputs cannot be compared; load all "
    "its weights from a checkpoint, or seed those that start at random"
)


@dataclass(frozen=True)
class Question:
    """`function(inputs, *arguments, training)` builds the method, fits it, and returns an `Ask`."""

    function: Callable[..., Ask]
    arguments: tuple[Any, ...]
    training: Training | None = None
    is_of_scores: bool = False  # then its output is a matrix of a few inputs against themselves

    def posed(self, inputs: Sequence[CacheEntry], training: Training | None = None) -> Ask:
        return self.function(inputs, *self.arguments, training)


def probe_task(
    question: Question, needs: Sequence[Task], guests: Guests, owner: str, depends_on: Any
) -> Task | None:
    if not guests:
        return None
    key = digest(question.function.__name__, [need.key for need in needs], depends_on)
    return Task(key, owner, probe, (question, guests), tuple(needs), guests, None)


def probe(inputs: Sequence[CacheEntry], question: Question, guests: Guests) -> Arrays:
    if question.training is None:
        ask = question.posed(inputs)
        first, second, anew = ask(), ask(), question.posed(inputs)()
        is_steady = _close(first, second, _ROUNDING / 100)
        if is_steady and not _close(first, anew):
            raise ComponentError(_RANDOM_START.format("built"))
        answers = {digest(first), digest(second), digest(anew)}
    else:
        began = time.time_ns()
        first = isolated(partial(_fitted_answer, inputs, question))
        stir_random_state()
        second, is_steady = _fitted_answer(inputs, question), False
        answers = {digest(first), digest(second)}
        _refuse_a_kept_model(guests, began, second, partial(_fitted_answer, inputs, question, True))
    if question.is_of_scores and first and _are_distances(first[0], question.training is not None):
        raise ComponentError(DISTANCES.format("a face scores lowest against itself"))
    return {
        "answer": digest(first) if first else "",
        "is_deterministic": len(answers) == 1,
        "output": first[0] if is_steady and first else np.empty(0),  # for `confirm`
    }.items()


def confirm(entry: CacheEntry, inputs: Sequence[CacheEntry], question: Question, _: Guests) -> None:
    """Each process loads a method for itself, and has to give the first one's answer."""
    expected = entry["output"]
    if expected.size and not _close([expected], question.posed(inputs)()):
        raise ComponentError(_RANDOM_START.format("loaded"))


def _fitted_answer(
    inputs: Sequence[CacheEntry], question: Question, from_the_end: bool = False
) -> list[Array]:
    assert question.training is not None
    for pairs in _TRAINING_PAIRS:
        training = question.training.sample(pairs, from_the_end)
        try:
            return question.posed(inputs, training)()
        except DamagedEntry:
            raise
        except Exception:
            if len(training.rows) == len(question.training.rows):
                raise
    raise AssertionError("unreachable")


def _refuse_a_kept_model(
    guests: Guests, began: int, answer: list[Array], on_other_rows: Ask
) -> None:
    """A fit that saves its model, and loads that if it is there, gives all splits the first."""
    read = contents(guests.footprint())
    marks = {path: CacheEntry.of(digest("kept by a fit", path, read[path])) for path in read}
    new = [path for path in read if Path(path).stat().st_mtime_ns >= began]
    kept = [path for path in read if marks[path].path.exists()]
    if new and digest(on_other_rows()) == digest(answer):
        kept += new
    for path in kept:
        with suppress(MachineError):
            marks[path].write([])  # or the next run would take it for pretrained weights
    if kept:
        raise ComponentError(
            f"its fit loads {kept[0]}, which an earlier fit saved, so that one split would get "
            "another's model; delete that file, and keep what is learned in the object"
        )


def _close(first: list[Array], second: list[Array], share: float = _ROUNDING) -> bool:
    if not (first and second) or first[0].shape != second[0].shape:
        return not (first or second)
    a, b = (np.nan_to_num(each[0].astype(float), posinf=0, neginf=0) for each in (first, second))
    return bool(np.linalg.norm(a - b) <= share * np.linalg.norm(a - a.mean()))


def _are_distances(scores: Array, is_fitted: bool) -> bool:
    """A model that was fitted on a few pairs may lean either way, so it has to give zeros."""
    is_own = np.eye(len(scores), dtype=bool)
    own, others = scores[is_own].astype(float), scores[~is_own].astype(float)
    if not len(others) or not np.isfinite(scores).all():
        return False
    spread = abs(own).max() if is_fitted else np.ptp(own)
    return bool(spread < _ROUNDING * (others.min() - own.max()))
