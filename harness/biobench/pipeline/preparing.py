"""The tasks that every system starts from: prepared faces, or rows of a table of embeddings."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from biobench.components.systems import Stage
from biobench.core.contracts import Array, View
from biobench.core.digests import digest, library_versions
from biobench.faces.cutting import Cutter
from biobench.faces.degrading import Degrader
from biobench.pipeline import face_tasks, feature_tasks, questions, summary_tasks
from biobench.pipeline.guests import Guests
from biobench.pipeline.probes import FEW, Question, probe_task
from biobench.pipeline.tasks import Task, task
from biobench.protocols.census import Labels
from biobench.protocols.layout import Batch, Images
from biobench.protocols.sets import Members


def face_tasks_of(
    images: Images, batches: Sequence[Batch], cutter: Cutter, alignment: View | None
) -> list[Task]:
    """`batches` are the first of the images' own."""
    how, masks = (_libraries(), cutter.key(), alignment), cutter.preparation.recorded()["masks"]
    few = list(zip(images.samples[:FEW], images.contents[:FEW], strict=True))
    starts = [batch.rows.start for batch in batches]

    @cache
    def probe_of(degrader: Degrader | None) -> Task | None:
        question = Question(questions.of_cutter, (few, cutter, alignment, degrader))
        guests = cutter.guests + (degrader.guests if degrader else ())
        key = how, images.contents[:FEW], spoiling(degrader)
        return probe_task(question, [], Guests(guests), owner_of(degrader), key)

    @cache
    def spoiling(degrader: Degrader | None) -> object:
        return degrader and (degrader.key(), cutter.preparation.detect_again)

    def owner_of(degrader: Degrader | None) -> str:
        return degrader.name if degrader else "faces"

    tasks: list[Task] = []
    for batch in batches:
        clean = [bisect_right(starts, row) - 1 for row in batch.clean_rows[:1]]
        places = [row - starts[clean[0]] for row in batch.clean_rows]
        contents = [images.contents[row] for row in batch.rows]
        tasks.append(
            task(
                face_tasks.prepare,
                [tasks[at] for at in clean],
                [(images.samples[row], images.contents[row]) for row in batch.rows],
                *(cutter, alignment, batch.is_masked, batch.degrader, places),
                owner=owner_of(batch.degrader),
                depends_on=(how, masks * batch.is_masked, contents, spoiling(batch.degrader)),
                probe=probe_of(batch.degrader),
            )
        )
    return tasks


def table_task(stage: Stage, places: Array) -> Task:
    given, key = (
        (stage, places, stage.build().stamp(stage.provenance)),
        (_libraries(), stage.key, places),
    )
    return task(feature_tasks.look_up, [], *given, owner=stage.name, depends_on=key)


def continued(
    table: Task, stages: Sequence[Stage], members: Members, sections: Sequence[int]
) -> Task:
    """A table's task that also applies unfitted stages and pools, as its rows may be gigabytes."""
    key = digest(table.key, [stage.key for stage in stages], members, sections)
    return replace(table, key=key, arguments=(*table.arguments, stages, members, sections))


def labels_task(labels: Labels | None) -> Task:
    return task(summary_tasks.label, [], labels, owner="trials", depends_on=(_libraries(), labels))


def _libraries() -> str:
    """Every other task needs one of these, so the libraries are in every key."""
    return digest(library_versions())
