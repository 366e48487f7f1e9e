"""The tasks that every system starts from: prepared faces, or rows of a table of embeddings."""

from collections.abc import Sequence

from biobench.components.sources import code_digest
from biobench.components.systems import Stage
from biobench.core.contracts import Array, View
from biobench.core.digests import digest, library_versions
from biobench.faces.cutting import Cutter
from biobench.pipeline import face_tasks
from biobench.pipeline.tasks import Task, task
from biobench.protocols.layout import Batch, Images


def face_tasks_of(
    images: Images, batches: Sequence[Batch], cutter: Cutter, alignment: View | None
) -> list[Task]:
    how, masks = (_harness(), cutter.key(), alignment), cutter.preparation.recorded()["masks"]
    return [
        task(
            face_tasks.prepare,
            [],
            [(images.samples[row], images.contents[row]) for row in batch.rows],
            cutter,
            alignment,
            batch.is_masked,
            owner="faces",
            depends_on=(how, masks * batch.is_masked, [images.contents[row] for row in batch.rows]),
        )
        for batch in batches
    ]


def table_task(stage: Stage, places: Array) -> Task:
    key = _harness(), stage.key, places
    return task(face_tasks.look_up, [], stage, places, owner=stage.name, depends_on=key)


def _harness() -> str:
    """Every other task needs one of these, so the harness's code and libraries are in every key."""
    return digest(code_digest("biobench"), library_versions())
