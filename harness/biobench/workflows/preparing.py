"""The first step of a run: every face prepared, and checked before anything is fitted."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from biobench.components.systems import Stage, System
from biobench.core.contracts import View
from biobench.core.errors import InputError, some, warn
from biobench.execution.scheduler import Scheduler
from biobench.faces.cutting import Cutter
from biobench.pipeline.preparing import face_tasks_of
from biobench.pipeline.tasks import Task
from biobench.protocols.layout import Batch, Images
from biobench.protocols.plan import Plan
from biobench.workflows.copies import copied_distractors, copies_among, leaks, self_comparisons
from biobench.workflows.embedding_tables import Tables
from biobench.workflows.photos import has_large_photos, refuse_uncropped_portraits

_MOST_NAMED = 10
_LEFT_OUT = "it is left out of its set, and a set without any face fails"


@dataclass(frozen=True)
class Faces:
    """Images, cut in one way."""

    tasks: list[Task]  # one per batch
    images: Images
    failures: dict[int, str]  # by row
    assumed: dict[int, str]  # by row
    copies: list[list[int]]  # rows that show the same picture

    @property
    def remarks(self) -> list[str]:
        """How many images each assumption concerns."""
        named: dict[str, dict[str, None]] = defaultdict(dict)
        for row, what in self.assumed.items():
            named[what][self.images.samples[row].id] = None
        return [f"{len(ids):,} images ({some(ids, 2)}) {what}" for what, ids in named.items()]


@dataclass
class Start:
    """What one system's tasks start from, and what its result should say about that."""

    sources: dict[str, Sequence[Task]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def prepare_faces(
    scheduler: Scheduler,
    title: str,
    images: Images,
    cutter: Cutter,
    alignment: View | None = None,
    batches: Sequence[Batch] | None = None,
) -> Faces:
    chosen = images.batches if batches is None else batches
    tasks = face_tasks_of(images, chosen, cutter, alignment)

    def inspect() -> Faces:
        if cause := scheduler.failure_among(tasks):
            raise InputError(cause)
        clean = [batch for batch in chosen if not batch.degrader]
        entries = [scheduler.entry(t) for t, b in zip(tasks, chosen, strict=True) if not b.degrader]
        failures, remarks = {}, {}
        for batch, entry in zip(clean, entries, strict=True):
            found = entry.read("failures", "remarks").values()
            for row, failure, remark in zip(batch.rows, *found, strict=True):
                if failure:
                    failures[row] = str(failure)
                if remark:
                    remarks[row] = remark.decode()
        return Faces(tasks, images, failures, remarks, copies_among(images, clean, entries))

    return scheduler.run(tasks, title, inspect)


def starts(
    scheduler: Scheduler, plan: Plan, systems: Sequence[System], tables: Tables | None = None
) -> list[Start]:
    """One for each system. What the data lacks is reported, and a leak is refused."""
    for difference in plan.differences:
        warn(f"{plan.protocol.name}: {difference}")
    found = [Start() for _ in systems]
    tables = tables or Tables()
    for system, start in zip(systems, found, strict=True):
        for stage in (stage for stage in system.stages if stage.is_table):
            task, notes = tables.look_up(stage, plan)
            start.sources[stage.name] = [task]
            start.notes += notes

    on_images = [system for system in systems if system.on_images]
    if on_images:
        cutter, are_large = Cutter.of(plan.protocol.faces), has_large_photos(plan)

        def cut_for(stage: Stage) -> View | None:
            """A large photo is kept only at the size that a system needs."""
            if are_large and stage.size and not stage.alignment and not cutter.crop_view:
                return View(stage.size)
            return cutter.source_of(stage.alignment)

        stages = [stage for system in on_images for stage in system.on_images]
        if not all(stage.alignment for stage in stages):
            refuse_uncropped_portraits(plan)
        cuts = [cut_for(stage) for stage in stages]
        trains = any(system.is_fitted for system in on_images)
        count = max(_batches_for(plan, system) for system in on_images)
        faces = checked_faces(scheduler, plan, dict.fromkeys(cuts), count, trains)
        for system, start in zip(systems, found, strict=True):
            for stage in system.on_images:
                own = faces[cut_for(stage)]
                start.sources[stage.name] = own.tasks[: _batches_for(plan, system)]
                start.notes += own.remarks
    return found


def checked_faces(
    scheduler: Scheduler, plan: Plan, alignments: Iterable[View | None], count: int, trains: bool
) -> dict[View | None, Faces]:
    """The first `count` batches, cut in each of these ways."""
    name, images, cutter = plan.protocol.name, plan.images, Cutter.of(plan.protocol.faces)
    batches = images.batches[:count]
    cuts = {
        alignment: prepare_faces(scheduler, name, images, cutter, alignment, batches)
        for alignment in alignments
    }
    failures = {row: why for faces in cuts.values() for row, why in faces.failures.items()}
    failed = sorted({f"{images.samples[row].path}: {why}" for row, why in failures.items()})
    if len(failures) == sum(len(batch.rows) for batch in batches if not batch.degrader):
        raise InputError(f"{name}: no image gave a face; the first is {failed[0]}")
    for failure in failed[:_MOST_NAMED]:
        warn(
            f"{failure}; {'its trials count as failed' if plan.members.are_the_rows else _LEFT_OUT}"
        )
    if len(failed) > _MOST_NAMED:
        warn(f"{name}: {len(failed):,} images failed in all; `biobench data check` lists them")

    faces = next(iter(cuts.values()))  # all have the same copies
    if trains and (found := leaks(plan, faces.copies)):
        pairs = [f"{first.path} = {second.path}" for first, second in found]
        raise InputError(f"{name}: one image is in both training and test: {some(pairs, 2)}")
    if copied := copied_distractors(images, faces.copies):
        raise InputError(
            f"{name}: {len(copied):,} distractors are also the protocol's own images: "
            f"{some(copied, 2)}; a distractor has to show somebody else"
        )
    if cause := self_comparisons(plan, faces.copies):
        raise InputError(f"{name}: {cause}")
    if faces.copies:
        copies = [" = ".join(images.samples[row].id for row in rows) for rows in faces.copies]
        warn(f"{name}: the same image under several names: {some(copies)}")
    return cuts


def tested_batches(plan: Plan) -> int:
    """They come first."""
    return sum(batch.is_tested for batch in plan.images.batches)


def _batches_for(plan: Plan, system: System) -> int:
    pools = bool(system.of("extractor")) and not plan.members.are_the_rows
    is_mixed = any(stage.is_table for stage in system.stages)
    return (
        len(plan.images.batches) if system.is_fitted or pools or is_mixed else tested_batches(plan)
    )
