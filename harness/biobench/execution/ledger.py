"""Where each task's entry is, and whether one that is there may be used.

A task of biobench's own lies under its key and the code that it runs. What a user's method does
shows only when it runs, so its entries lie under its probe's answer too, and hold only while the
files that it read are the same. Whatever follows from such an entry lies under all of that.
"""

import uuid
from functools import cache, partial
from pathlib import Path
from typing import Any

from biobench.components.footprints import contents, is_unchanged
from biobench.components.sources import module_digest
from biobench.core.digests import digest
from biobench.core.errors import warn
from biobench.core.storage import CacheEntry, DamagedEntry
from biobench.execution.cache import Lease
from biobench.pipeline.jobs import Job, perform, report_in
from biobench.pipeline.tasks import Task

# Tasks reach these through `Stage.build`, and not by an import.
_BUILT = ["biobench.components.embeddings", "biobench.components.objects"]


class Ledger:
    """Of one run. A task is placed once its prerequisites are settled."""

    def __init__(self, folder: Path, in_this_process: bool = False) -> None:
        self.folder = folder
        self._run = uuid.uuid4().hex
        self._entries: dict[str, CacheEntry] = {}  # by key, as are the next two
        self._stamps: dict[str, str] = {}  # what a settled task adds to its followers' addresses
        self._needed: dict[str, set[str]] = {}  # the files that each probe read
        self._read: dict[str, set[str]] = {}  # and each other task of a guest
        self._passing: set[str] = set()  # keys of the tasks that no other run may use
        self._settled: set[Path] = set()
        self._contents: dict[tuple[str, str], str] = {}  # of each file, as each owner found it
        self._is_unchanged = cache(is_unchanged)
        self._warned: set[str] = set()
        self._code = cache(partial(module_digest, in_this_process=in_this_process))
        self._lease, self._has_grown = Lease(folder), False

    def entry(self, task: Task) -> CacheEntry:
        return self._entries[task.key]

    def job(self, task: Task) -> Job:
        inputs = [self.entry(need) for need in task.needs]
        # Confirming a probe would make a CPU's worker open the GPU too.
        probe = self.job(task.probe) if task.probe and task.probe.on_gpu == task.on_gpu else None
        entry = self.entry(task)
        return Job(task.function, inputs, task.arguments, entry, task.guests, probe, task.on_gpu)

    def place(self, task: Task) -> bool:
        """Returns whether its entry is there already."""
        keys = [each.key for each in task.prerequisites]
        stamps = [self._stamps[key] for key in keys] + [self._run] * task.is_probe
        builds_ours = bool(task.guests) or any(stage.is_table for stage in task.stages)
        modules = [task.function.__module__, perform.__module__, *_BUILT * builds_ours]
        address = digest(task.key, stamps, [*map(self._code, modules)])
        entry = self._entries[task.key] = CacheEntry.of(address, self.folder)
        if self._passing.intersection(keys):
            self._passing.add(task.key)
        if not entry.touch():
            self._has_grown = True
            return False
        return not task.probe or entry.path in self._settled or self._holds(entry, task, task.probe)

    def settle(self, task: Task) -> str | None:
        """Call when its entry is there. Returns why that cannot be used, if it cannot."""
        entry = self.entry(task)
        self._stamps[task.key] = entry.path.stem
        if not task.guests:
            return None
        self._settled.add(entry.path)
        report = report_in(entry)
        if task.is_probe:
            self._settle_probe(task, report)
        else:
            self._read[task.key] = set(report["footprint"])
            self._stamps[task.key] = digest(entry.path.stem, report["footprint"])
        return self._changed_file(task, report)

    def close(self) -> None:
        """Deletes what only this run could use, and what the cache has no room for."""
        for key in self._passing | self._needed.keys():
            self._entries[key].path.unlink(missing_ok=True)
        self._lease.end(trims=self._has_grown)

    def _holds(self, entry: CacheEntry, task: Task, probe: Task) -> bool:
        try:
            footprint = report_in(entry)["footprint"]
        except DamagedEntry:
            return False
        # What only a fit reads is in the footprint of the task that kept its weights.
        of_fits = (self._read[need.key] for need in task.needs if need.probe is probe)
        reads_no_others = self._needed[probe.key] <= set(footprint).union(*of_fits)
        return reads_no_others and all(self._is_unchanged(*each) for each in footprint.items())

    def _settle_probe(self, task: Task, report: dict[str, Any]) -> None:
        answer, is_deterministic = self.entry(task).read("answer", "is_deterministic").values()
        self._needed[task.key] = set(report["needed"])
        if not is_deterministic and task.owner not in self._warned:
            self._warned.add(task.owner)
            warn(
                f"{task.owner} is not deterministic, so nothing that it computes is cached, and "
                "its figures will differ from run to run; seed it from an argument random_state"
            )
        if answer.item() and is_deterministic and not task.guests.are_live:
            self._stamps[task.key] = answer.item()
        else:
            self._passing.add(task.key)

    def _changed_file(self, task: Task, report: dict[str, Any]) -> str | None:
        for path, content in contents(report["footprint"]).items():
            if self._contents.setdefault((task.owner, path), content) != content:
                advice = (
                    "; if its fit writes that file, one split could learn from another, so give "
                    "each fit a temporary file"
                )
                changed = f"{task.owner}: it reads {path}, which changed during the run"
                return changed + advice * task.guests.are_fitted
        return None
