"""A protocol's faces, for training a descriptor outside a run."""

from collections import defaultdict
from pathlib import Path
from typing import Any, Literal

from biobench.core.contracts import Face, TrainingSet, View
from biobench.core.errors import InputError, warn
from biobench.core.names import name_order
from biobench.execution.scheduler import Scheduler
from biobench.faces.cutting import Cutter
from biobench.pipeline.stored_faces import faces_in
from biobench.protocols.data import DataPaths, Datasets
from biobench.protocols.dev import engine_for
from biobench.protocols.layout import arrange
from biobench.protocols.loading import load_protocol
from biobench.workflows.preparing import prepare_faces


def training_set(
    protocol: str | Path,
    data: DataPaths | None = None,
    part: Literal["train", "test"] = "train",
    jobs: int | None = None,
) -> TrainingSet:
    """Load a protocol's cropped faces by subject, to train a method of your own on them.

    They are the protocol's `training_views`, without masks.

    Args:
        protocol: Its name, or its file. It must have training subjects.
        data: From the names of datasets to where they are.
        part: "train" for the training subjects, or "test" for the test subjects.
        jobs: How many worker processes: all cores by default, and 0 to stay in this process.

    Examples:
        >>> training = biobench.training_set("synthetic-gallery", jobs=0)
        >>> training.subjects[0], list(training.faces[0])
        ('g10', ['left', 'front', 'smiling', 'right'])
    """
    loaded = load_protocol(protocol)
    if not hasattr(loaded.built_engine(), "training_samples"):
        raise InputError(
            f"{loaded.name} has no training subjects and views; use a -heldout or -dev protocol"
        )
    try:
        dataset = Datasets(data).of(loaded)
        engine: Any = engine_for(loaded, dataset)
        views = engine.training_samples(dataset, part)
    except InputError as error:
        raise InputError(f"{loaded.name}: {error}") from None
    images, order = arrange([s for _, s in views], ["training"] * len(views), loaded.faces)
    with Scheduler(jobs, progress=True) as scheduler:
        ready = prepare_faces(scheduler, loaded.name, images, Cutter.of(loaded.faces))
        entries = [scheduler.entry(task) for task in ready.tasks]
        faces = scheduler.run(
            ready.tasks, loaded.name, lambda: [f for e in entries for f in faces_in(e, View())]
        )
    for row, why in ready.failures.items():
        warn(f"{images.samples[row].path}: {why}; it is left out")
    of_subject: dict[str, dict[str, Face]] = defaultdict(dict)
    for index, face in sorted(zip(order, faces, strict=True), key=lambda item: item[0]):
        if face:
            of_subject[views[index][1].subject][views[index][0]] = face
    subjects = sorted(of_subject, key=name_order)
    return TrainingSet(loaded.dataset, subjects, [of_subject[subject] for subject in subjects])
