"""Before a user's method is trusted, it answers a small question on a few of the real inputs.

Every run asks anew. The answer becomes a part of the address of all that the method computes, so
whatever changes it misses the cache, be it a file, a library or the environment.
"""

import platform
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from biobench.components.random_states import stir_random_state
from biobench.core.contracts import Array
from biobench.core.digests import digest
from biobench.core.errors import ComponentError
from biobench.core.storage import CacheEntry, DamagedEntry
from biobench.pipeline.guests import Guests
from biobench.pipeline.isolation import isolated
from biobench.pipeline.kept_models import refuse_a_kept_model, with_writes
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
    tells_of_weights: bool = False  # then the last array of its answer says if they can be kept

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
        is_steady = are_close(first, second, _ROUNDING / 100)
        if is_steady and not are_close(first, anew):
            raise ComponentError(_RANDOM_START.format("built"))
        answers = {digest(first), digest(second), digest(anew)}
    else:
        fitted = partial(_fitted_answer, inputs, question)
        first, first_writes = isolated(partial(with_writes, fitted))
        stir_random_state()
        (second, second_writes), is_steady = with_writes(fitted), False
        answers = {digest(first), digest(second)}
        refuse_a_kept_model(guests, first_writes, second_writes, second, partial(fitted, True))
    if question.is_of_scores and first and _are_distances(first[0], question.training is not None):
        raise ComponentError(DISTANCES.format("a face scores lowest against itself"))
    yield "answer", digest(first) if first else ""
    yield (
        "keeps_weights",
        bool(question.training and question.tells_of_weights and first and first[-1]),
    )
    yield "is_deterministic", len(answers) == 1
    yield "machine", digest(platform.node())
    yield from ((f"output/{at}", array) for at, array in enumerate(first if is_steady else ()))


def confirm(entry: CacheEntry, inputs: Sequence[CacheEntry], question: Question, _: Guests) -> None:
    """Each process loads a method for itself, and has to give the first one's answer."""
    if expected := list(entry.read_groups(["output"])["output"].values()):
        # Another CPU may find a keypoint more or less, so there the templates are not compared.
        count = None if entry["machine"] == digest(platform.node()) else 1
        if not are_close(expected[:count], question.posed(inputs)()[:count]):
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


def are_close(first: list[Array], second: list[Array], share: float = _ROUNDING) -> bool:
    if [each.shape for each in first] != [each.shape for each in second]:
        return False
    for pair in zip(first, second, strict=True):
        if pair[0].size and pair[0].dtype.kind in "biuf":
            a, b = (np.nan_to_num(each.astype(float), posinf=0, neginf=0) for each in pair)
            spread = np.linalg.norm(a - a.mean()) or np.linalg.norm(a)
            if np.linalg.norm(a - b) > share * spread:
                return False
    return True


def _are_distances(scores: Array, is_fitted: bool) -> bool:
    """A model that was fitted on a few pairs may lean either way, so it has to give zeros."""
    is_own = np.eye(len(scores), dtype=bool)
    own, others = scores[is_own].astype(float), scores[~is_own].astype(float)
    if not len(others) or not np.isfinite(scores).all():
        return False
    spread = abs(own).max() if is_fitted else np.ptp(own)
    return bool(spread < _ROUNDING * (others.min() - own.max()))
