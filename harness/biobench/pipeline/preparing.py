"""The tasks that every system starts from: prepared faces, or rows of a table of embeddings."""

from collections.abc import Sequence

from biobench.components.sources import package_digest
from biobench.components.systems import Stage
from biobench.core.contracts import Array, View
from biobench.core.digests import digest, library_versions
from biobench.faces.cutting import Cutter
from biobench.pipeline import face_tasks, questions
from biobench.pipeline.guests import Guests
from biobench.pipeline.probes import FEW, Question, probe_task
from biobench.pipeline.tasks import Task, task
from biobench.protocols.layout import Batch, Images


def face_tasks_of(
    images: Images, batches: Sequence[Batch], cutter: Cutter, alignment: View | None
) -> list[Task]:
    how, masks = (_harness(), cutter.key(), alignment), cutter.preparation.recorded()["masks"]
    few = list(zip(images.samples[:FEW], images.contents[:FEW], strict=True))
    question = Question(questions.of_cutter, (few, cutter, alignment))
    guests = Guests(cutter.guests)
    probe = probe_task(question, [], guests, "faces", (how, images.contents[:FEW]))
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
            probe=probe,
        )
        for batch in batches
    ]


def table_task(stage: Stage, places: Array) -> Task:
    key = _harness(), stage.key, places
    return task(face_tasks.look_up, [], stage, places, owner=stage.name, depends_on=key)


def _harness() -> str:
    """Every other task needs one of these, so the harness's code and libraries are in every key."""
    return digest(package_digest("biobench"), library_versions())
