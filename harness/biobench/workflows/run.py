"""A whole run: request, faces, scores, stored results."""

import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from biobench.components.naming import titled, using
from biobench.components.random_states import random_state_kept
from biobench.components.systems import System
from biobench.core.digests import digest
from biobench.core.errors import InputError, MachineError, describe, warn
from biobench.evaluation.points import OperatingPoints
from biobench.execution.scheduler import Goal, Scheduler
from biobench.pipeline.graph import scoring_tasks
from biobench.pipeline.tasks import Scoring
from biobench.protocols.data import DataPaths, Datasets
from biobench.protocols.plan import Plan
from biobench.results.rows import result_table
from biobench.results.storing import Result, store
from biobench.workflows.embedding_tables import Tables
from biobench.workflows.preparing import Start, starts
from biobench.workflows.recording import Recorder
from biobench.workflows.request import Failure, resolve
from biobench.workflows.scoring import first_failure, reversed_scores

if TYPE_CHECKING:
    from biobench.execution.cluster import Cluster

Device = Literal["cpu", "cuda", "auto"]


@dataclass(frozen=True)
class Outcome:
    results: list[Result]
    failures: list[Failure]


class RunError(RuntimeError):
    """Some systems failed. The results of the others are stored, and are in `table`."""

    def __init__(self, failures: list[Failure], table: pd.DataFrame) -> None:
        super().__init__("\n".join(map(str, failures)))
        self.failures, self.table = failures, table


def run(
    target: str | Path,
    systems: Any = (),
    *,
    settings: Mapping[str, Any] | None = None,
    data: DataPaths | None = None,
    out: str | Path = "results",
    fmr: float | Iterable[float] | None = None,
    prior: float = 0.01,
    jobs: int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    device: Device = "cpu",
    progress: bool = True,
) -> pd.DataFrame:
    """Score systems, store the results, and return a row per system and condition.

        biobench.run("lfw", ["mobilefacenet", "mine.npz"], data={"lfw": "data/lfw"})

    Args:
        target: A protocol or a suite by name, a TOML file, or a list of trials.
        systems: One system, a list, or a dict from the names to show. A system is text, a file, a
            function or an object, or a tuple of such stages. By default the target's own.
        settings: From names like "dmml.k" to a value, or to a list of values to sweep.
        data: From the names of datasets to where they are.
        out: The folder for the results.
        fmr: False match rates at which to give figures, beside the powers of ten.
        prior: The share of genuine trials that minDCF assumes.
        jobs: How many worker processes: all cores by default, and 0 to stay in this process.
        scheduler: The address of a Dask scheduler.
        seed: For components that take `random_state`. It never changes the trials.
        device: For components that take `device`.
        progress: Whether to show it, on standard error.
    """
    points = OperatingPoints.of(fmr, prior)
    given = Path(out), jobs, scheduler, seed, device, progress
    outcome = execute(target, _listed(systems), settings or {}, data, *given)
    table = result_table(outcome.results, points)
    if outcome.failures:
        raise RunError(outcome.failures, table)
    return table


def _listed(systems: Any) -> list[tuple[str, Any]]:
    if isinstance(systems, Mapping):
        return [(str(title), system) for title, system in systems.items()]
    is_list = isinstance(systems, list | set) or _is_of_names(systems)
    return [*map(titled, systems if is_list else [systems])]


def _is_of_names(systems: Any) -> bool:
    """A tuple of nothing but text lists systems, as stages in text would be joined by +."""
    is_plain = isinstance(systems, Collection) and not hasattr(systems, "fit")
    return is_plain and not isinstance(systems, str) and all(isinstance(s, str) for s in systems)


def execute(
    target: str | Path,
    systems: Sequence[tuple[str, Any]],
    settings: Mapping[str, Any],
    data: DataPaths | None,
    out: Path,
    jobs: int | None,
    address: str | None,
    seed: int,
    device: Device,
    progress: bool,
) -> Outcome:
    if not 0 <= seed < 2**32:
        raise InputError(f"seed {seed} is not between 0 and {2**32 - 1}")
    cluster = _cluster(address) if address else None
    with (
        _within_memory(target),
        random_state_kept(),
        Scheduler(jobs, progress, cluster) as scheduler,
        redirect_stdout(sys.stderr),
        using(),
    ):
        from_the_run = {"random_state": seed, "device": device}
        request = resolve(target, systems, settings, Datasets(data), from_the_run, scheduler)
        _check_writable(out)
        if cluster:
            cluster.admit(request.work)
        tables, recorder, goals = Tables(), Recorder(scheduler, seed), []
        for plan, own in (each for each in request.work if each[1]):
            for system, start in zip(own, starts(scheduler, plan, own, tables), strict=True):
                scorings = scoring_tasks(plan, system, start.sources)
                finish = partial(_finish, scheduler, recorder, out, plan, system, scorings, start)
                goals.append(Goal([scoring.task for scoring in scorings], finish))
        done = scheduler.reach(goals, Path(target).stem)
    results = [each for each in done if isinstance(each, Result)]
    for record in (result.record for result in results):
        for note in record.notes:
            warn(f"{record.label} on {record.protocol.name}: {note}")
    return Outcome(results, request.failures + [each for each in done if isinstance(each, Failure)])


def _finish(
    scheduler: Scheduler,
    recorder: Recorder,
    out: Path,
    plan: Plan,
    system: System,
    scorings: Sequence[Scoring],
    start: Start,
) -> Result | Failure:
    """Stores a system's result, without waiting for the others."""
    if cause := first_failure(scheduler, scorings):
        return Failure(plan.protocol.name, system.label, cause)
    record, trials = recorder.record(plan, system, scorings, start.notes)
    if cause := reversed_scores(system, trials):
        return Failure(plan.protocol.name, system.label, cause)
    named = system.title, system.name, system.parameters, record.seed
    key = digest(plan.record.identity, named, trials["score"].to_numpy())
    return store(out, key, record, trials)


@contextmanager
def _within_memory(target: str | Path) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise MachineError(
            f"{target}: {describe(error)}. A run holds all its trials at once; choose fewer "
            "subjects or images, or a machine with more memory"
        ) from None


def _cluster(address: str) -> "Cluster":
    if not find_spec("distributed"):
        raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'")
    from biobench.execution.cluster import Cluster

    return Cluster(address)


def _check_writable(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise InputError(f"cannot write results to {out}: {error.strerror}") from None
