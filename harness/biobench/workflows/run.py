"""A whole run: request, faces, scores, stored results."""

import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from biobench.components.naming import titled, using
from biobench.components.random_states import random_state_kept
from biobench.components.registry import registry
from biobench.core.collecting import collecting_only_the_young
from biobench.core.devices import Device
from biobench.core.errors import InputError, MachineError, describe, warn
from biobench.core.names import slug
from biobench.evaluation.points import OperatingPoints
from biobench.execution.scheduler import Scheduler
from biobench.faces.degrading import Degradations
from biobench.protocols.data import DataPaths, Datasets
from biobench.results.rows import result_table
from biobench.results.storing import Result
from biobench.workflows.contests import contests
from biobench.workflows.request import Failure, Study, resolve
from biobench.workflows.storing import Storing
from biobench.workflows.strips import write_strip

if TYPE_CHECKING:
    from biobench.execution.cluster import Cluster


@dataclass(frozen=True)
class Outcome:
    results: list[Result]
    failures: list[Failure]
    study_folder: Path | None  # with the tables and plots of the degradations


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
    choose: Mapping[str, Any] | None = None,
    degrade: Degradations | None = None,
    data: DataPaths | None = None,
    out: str | Path = "results",
    fmr: float | Iterable[float] | None = None,
    prior: float = 0.01,
    keep_scores: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    device: Device = "cpu",
    progress: bool = True,
) -> pd.DataFrame:
    """Score systems on a benchmark, store the results, and return their figures.

    Args:
        target: A protocol or a suite by name, a TOML file, or a list of trials.
        systems: One system, a list, or a dict from the names to show. A system is text, a file, a
            function or an object, or a tuple of such stages. By default the target's own.
        settings: From names like "dmml.k" to a value, or to a list of values to sweep.
        choose: The same, but each split picks one of the values without its test trials.
        degrade: Degradations of the probes, such as "blur=1,2,4", a list of such, or
            {"blur": [1, 2, 4]}. Their tables and curves go to `out`/studies.
        data: From the names of datasets to where they are.
        out: The folder for the results.
        fmr: False match rates at which to give figures; by default the powers of ten.
        prior: The share of genuine trials that the minimum detection cost (minDCF) assumes.
        keep_scores: Store every score even beyond ten million trials, and not a summary.
        jobs: How many worker processes: all cores by default, and 0 to stay in this process.
        scheduler: The address of a Dask scheduler.
        seed: For components that take `random_state`. It never changes the trials.
        device: Where networks, the pore search and cosines run. "auto" takes GPUs if there are any.
        progress: Whether to show it, on standard error.

    Returns:
        A row per system and condition, with a column per figure, such as `eer`. The column
        `folder` says where each result is stored.

    Raises:
        InputError: If a name, a setting or the data is wrong.
        RunError: If some systems failed. The results of the others are stored.

    Examples:
        >>> table = biobench.run("synthetic-gallery", "hog", jobs=0)
        >>> table[["system", "condition", "eer"]].round(1)
          system condition  eer
        0    hog   smiling  0.4
        1    hog    turned  0.4
        2    hog       all  0.4

        On real data, with a built-in network and your own embeddings:

        >>> systems = ["mobilefacenet", "mine.npz"]
        >>> table = biobench.run("lfw", systems, data={"lfw": "data/lfw"})  # doctest: +SKIP
    """
    points = OperatingPoints.of(fmr, prior)
    study = Study(
        target, _listed(systems), settings or {}, choose or {}, degrade or (), keep_scores
    )
    outcome = execute(study, data, Path(out), points, jobs, scheduler, seed, device, progress)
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
    study: Study,
    data: DataPaths | None,
    out: Path,
    points: OperatingPoints,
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
        _within_memory(study.target),
        collecting_only_the_young(),
        random_state_kept(),
        Scheduler(jobs, progress, cluster) as scheduler,
        redirect_stdout(sys.stderr),
        using(),
    ):
        from_the_run, datasets = (
            {"random_state": seed, "device": scheduler.use(device)},
            Datasets(data),
        )
        request = resolve(study, datasets, from_the_run, scheduler)
        _check_writable(out)
        if cluster:
            cluster.admit(request.work)
        title = Path(study.target).stem
        folder = out / "studies" / slug(title)
        every = contests(scheduler, request.work, title)
        for plan, own in request.work:
            if plan.degraded and own:
                sources = [each.start.sources for each in every if each.plan is plan]
                write_strip(scheduler, plan, sources, datasets.of(plan.protocol).withheld, folder)
        storing = Storing(scheduler, seed, out, datasets)
        done = scheduler.reach([goal for each in every for goal in storing.goals(each)], title)
    results = [each for each in done if isinstance(each, Result)]
    _warn_of_notes(results)
    has_study = any(result.record.protocol.degradation for result in results)
    if has_study:
        registry().manager.hook.biobench_write_study(results=results, points=points, folder=folder)
    failures = dict.fromkeys(each for each in done if isinstance(each, Failure))
    return Outcome(results, [*request.failures, *failures], folder if has_study else None)


def _warn_of_notes(results: Sequence[Result]) -> None:
    """One that several degradations share is given for the first of them, or for the clean run."""
    places: dict[tuple[str, str, str], str] = {}
    for record in (result.record for result in results):
        for note in record.notes:
            places.setdefault((record.label, record.protocol.name, note), record.protocol.title)
    for (label, _, note), place in places.items():
        warn(f"{label} on {place}: {note}")


@contextmanager
def _within_memory(target: str | Path) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise MachineError(
            f"{target}: {describe(error)}. Choose fewer subjects or images, fewer --jobs, or a "
            "machine with more memory"
        ) from None


def _cluster(address: str) -> Cluster:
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
