"""A whole run: request, faces, scores, stored results."""

import sys
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from biobench.components.naming import titled, using
from biobench.components.systems import System
from biobench.core.digests import digest
from biobench.core.errors import InputError, warn
from biobench.evaluation.points import OperatingPoints
from biobench.execution.scheduler import Scheduler
from biobench.pipeline.graph import scoring_tasks
from biobench.protocols.data import DataPaths, Datasets
from biobench.protocols.plan import Plan
from biobench.results.rows import result_table
from biobench.results.storing import Result, store
from biobench.workflows.embedding_tables import Tables
from biobench.workflows.preparing import Start, starts
from biobench.workflows.recording import Recorder
from biobench.workflows.request import Failure, resolve
from biobench.workflows.scoring import first_failure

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
    with Scheduler(jobs, progress, cluster) as scheduler, redirect_stdout(sys.stderr), using():
        from_the_run = {"random_state": seed, "device": device}
        request = resolve(target, systems, settings, Datasets(data), from_the_run, scheduler.local)
        _check_writable(out)
        if cluster:
            cluster.admit(request.work)
        tables = Tables()
        work = [
            (plan, own, starts(scheduler, plan, own, tables)) for plan, own in request.work if own
        ]
        outcome, recorder = Outcome([], request.failures), Recorder(scheduler, seed)
        for each in work:
            for done in _score(scheduler, recorder, out, *each):
                if isinstance(done, Failure):
                    outcome.failures.append(done)
                else:
                    outcome.results.append(done)
                    for note in done.record.notes:
                        warn(f"{done.record.label} on {done.record.protocol.name}: {note}")
    return outcome


def _score(
    scheduler: Scheduler,
    recorder: Recorder,
    out: Path,
    plan: Plan,
    systems: Sequence[System],
    beginnings: Sequence[Start],
) -> list[Result | Failure]:
    graphs = [
        (system, scoring_tasks(plan, system, start.sources), start.notes)
        for system, start in zip(systems, beginnings, strict=True)
    ]

    def finish() -> list[Result | Failure]:
        done: list[Result | Failure] = []
        for system, scorings, notes in graphs:
            if cause := first_failure(scheduler, scorings):
                done.append(Failure(plan.protocol.name, system.label, cause))
            else:
                record, trials = recorder.record(plan, system, scorings, notes)
                keys = [scoring.task.key for scoring in scorings]
                key = digest(plan.record.identity, system.title, system.name, record.seed, keys)
                done.append(store(out, key, record, trials))
        return done

    tasks = [scoring.task for _, scorings, _ in graphs for scoring in scorings]
    return scheduler.run(tasks, plan.protocol.name, finish)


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
