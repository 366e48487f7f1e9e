"""Performs one task, in any process."""

import json
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from biobench.core import devices
from biobench.core.errors import ComponentError, describe
from biobench.core.storage import CacheEntry, DamagedEntry
from biobench.pipeline.guests import Guests
from biobench.pipeline.isolation import isolated
from biobench.pipeline.probes import confirm
from biobench.pipeline.tasks import Arrays

_written_or_confirmed: set[Path] = set()  # the entries of probes that hold for this process


@dataclass(frozen=True)
class Job:
    """A task with the entries that it reads and writes."""

    function: Callable[..., Arrays]
    inputs: Sequence[CacheEntry]
    arguments: tuple[Any, ...]
    output: CacheEntry
    guests: Guests
    probe: Job | None
    on_gpu: bool = False


def perform(job: Job) -> str | None:
    """Returns why it failed, if it did."""
    try:
        if job.guests.are_watched:
            job.guests.load()
        # A live one is in a copy of the calling process already.
        if job.guests.are_fitted and not job.guests.are_live:
            isolated(partial(_write, job))
        else:
            _write(job)
    except ComponentError as error:
        return str(error)
    return None


def report_in(entry: CacheEntry) -> dict[str, Any]:
    """Its seconds, costs, notes and GPU, and what its guests read."""
    return json.loads(entry["_report"].item())


def _write(job: Job) -> None:
    gpu = devices.gpu_name() if job.on_gpu else None
    with job.guests.opened(), devices.without_tf32() if gpu else nullcontext():
        job.output.write(_with_report(job, gpu))
    if job.guests and not job.probe:
        _written_or_confirmed.add(job.output.path)


def _with_report(job: Job, gpu: str | None) -> Iterator[tuple[str, Any]]:
    costs = []
    try:
        _prepare_guests(job)
        start = time.perf_counter()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            for name, array in job.function(job.inputs, *job.arguments):
                if name == "_cost":
                    costs.append(array)
                else:
                    yield name, array
    except DamagedEntry, ComponentError:
        raise
    except (Exception, SystemExit) as error:
        raise ComponentError(describe(error)) from error
    notes = dict.fromkeys(" ".join(str(note.message).split()) for note in caught)
    report = {
        "seconds": time.perf_counter() - start,
        "costs": costs,
        "notes": list(notes),
        "gpu": gpu,
    }
    yield "_report", json.dumps(report | job.guests.report()).encode()


def _prepare_guests(job: Job) -> None:
    if job.guests.are_watched:
        job.guests.load()  # again, where this is no fork of the process that did
    if job.probe and job.probe.output.path not in _written_or_confirmed:
        with warnings.catch_warnings(action="ignore"):
            confirm(job.probe.output, job.probe.inputs, *job.probe.arguments)
        _written_or_confirmed.add(job.probe.output.path)
