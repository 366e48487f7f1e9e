"""From a system's finished tasks to its result."""

import platform
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from biobench.components.contenders import Contender
from biobench.components.systems import System
from biobench.core.digests import library_versions
from biobench.execution.scheduler import Scheduler
from biobench.pipeline.cost import system_cost
from biobench.pipeline.jobs import report_in
from biobench.pipeline.tasks import Task, with_prerequisites
from biobench.protocols.plan import Plan
from biobench.results.records import Record
from biobench.results.storing import Scored
from biobench.workflows.describing import components_of, new_record

_MISPLACED = 0.03
_REPORTED = ("seconds", "costs", "notes", "gpu")


class Recorder:
    def __init__(self, scheduler: Scheduler, seed: int) -> None:
        self._scheduler, self._seed = scheduler, seed
        self._versions = library_versions() | {"python": platform.python_version()}
        self._hardware = _hardware()
        self._about: dict[str, Any] = {}  # each task's seconds, cost and notes, read once

    def record(
        self,
        plan: Plan,
        scored: Scored,
        contender: Contender,
        winners: Sequence[System],
        tasks: Sequence[Task],
        remarks: Sequence[str],
    ) -> Record:
        """`winners` has each split's system, if there was a choice."""
        seconds: dict[str, float] = defaultdict(float)
        notes, costs, gpus = list(remarks), list[Any](), set[str]()
        for key, task in with_prerequisites(tasks).items():
            if task.is_probe:
                continue
            if key not in self._about:
                report = report_in(self._scheduler.entry(task))
                self._about[key] = {name: report[name] for name in _REPORTED}
            seconds[task.stage] += self._about[key]["seconds"]
            costs += [(task.owner, cost) for cost in self._about[key]["costs"]]
            gpus.update(filter(None, [self._about[key]["gpu"]]))
            notes += [f"{task.owner}: {note}" for note in self._about[key]["notes"]]
        record = new_record(plan.record, contender.name, components_of(contender), scored)
        if any(stage.is_fitted for system in contender.systems for stage in system.on_images):
            notes += _misplaced_threshold(record)
        details = {
            "title": contender.title,
            "label": contender.label,
            "settings": contender.changed,
            "swept": list(contender.swept),
            "choices": contender.choices,
            "chosen": contender.chosen(winners),
            "parameters": contender.parameters(winners),
            "seed": self._seed,
            "is_fitted": any(system.is_fitted for system in contender.systems),
            "has_fitted_matcher": contender.systems[0].has_fitted_matcher,
            "notes": [*dict.fromkeys(notes), *record.notes],
            "versions": self._versions,
            "hardware": self._hardware | ({"gpu": ", ".join(sorted(gpus))} if gpus else {}),
            "cost": None if any(s.is_table for s in contender.stages) else system_cost(costs),
            "seconds": {stage: round(total, 3) for stage, total in seconds.items()},
        }
        return record.model_copy(update=details)


def _misplaced_threshold(record: Record) -> list[str]:
    """For a system that was fitted on the very pairs that then set its threshold."""
    pooled = record.metrics["all"].model_dump()
    is_explained = record.protocol.dev_sha256 or record.protocol.degradation
    if is_explained or pooled.get("accuracy", 1) > 1 - pooled["eer"] - _MISPLACED:
        return []
    return [
        "its accuracy is far below what its EER allows, as its threshold comes from pairs that it "
        "was fitted on; give the protocol dev_subjects, who then set the threshold"
    ]


def _hardware() -> dict[str, Any]:
    cpu = platform.machine()
    with suppress(OSError, IndexError):
        cpu = Path("/proc/cpuinfo").read_text().split("model name")[1].splitlines()[0].strip("\t :")
    return {
        "cpu": cpu,
        "cores": psutil.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "system": platform.system(),
    }
