"""Scores two ordinary photos, as a protocol of one trial."""

import sys
import tempfile
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from biobench.components.configuring import configure
from biobench.components.grammar import parse_system
from biobench.components.naming import named, using
from biobench.components.random_states import random_state_kept
from biobench.components.registry import registry
from biobench.components.settings import as_sweeps, check_settings
from biobench.components.systems import System
from biobench.core.contracts import Array, Face, View
from biobench.core.datasets import Block, Sample, SampleSet
from biobench.core.devices import Device, resolve_device
from biobench.core.engines import Design
from biobench.core.errors import ComponentError, InputError, describe, warn
from biobench.execution.scheduler import Scheduler
from biobench.faces.cutting import Cutter
from biobench.faces.preparation import Preparation
from biobench.pipeline.graph import Graph, Sources
from biobench.pipeline.scorers import Scorer
from biobench.pipeline.stored_faces import faces_in
from biobench.protocols.plan import Plan, plan_of
from biobench.protocols.schema import Protocol
from biobench.workflows.preparing import prepare_faces, starts
from biobench.workflows.scoring import gathered

_MOST_LINES = 60


@dataclass(frozen=True)
class Match:
    system: str
    score: float
    parameters: dict[str, Any]
    faces: tuple[Face, Face]
    correspondences: Array  # (m, 2, 2): x and y in each of the faces

    def save_picture(self, path: str | Path) -> None:
        """The faces side by side: a dot for each inlier, and lines for an even sample of them."""
        first, second = (face.image for face in self.faces)
        offset = first.shape[1] + 8
        canvas = np.full((max(len(first), len(second)), offset + second.shape[1], 3), 255, np.uint8)
        canvas[: len(first), : first.shape[1]], canvas[: len(second), offset:] = first, second
        points = np.rint(self.correspondences + np.array([(0, 0), (offset, 0)])).astype(int)
        size = max(1, len(canvas) // 400)
        for a, b in points[np.argsort(points[:, 0, 1])][:: len(points) // _MOST_LINES + 1].tolist():
            cv2.line(canvas, a, b, (240, 228, 66), size, cv2.LINE_AA)
        for point in points.reshape(-1, 2).tolist():
            cv2.circle(canvas, point, size + 1, (0, 114, 178), -1, cv2.LINE_AA)
        try:
            Image.fromarray(canvas).save(path)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot write {path}: {getattr(error, 'strerror', error)}") from None


def match(
    first: str | Path,
    second: str | Path,
    system: Any,
    *,
    settings: Mapping[str, Any] | None = None,
    crop: str = "landmarks",
    device: Device = "cpu",
) -> Match:
    """Compare two photos with a system that needs no fitting. Nothing of them is cached.

    Args:
        first: The file of the reference photo.
        second: The file of the probe photo.
        system: A name such as "mobilefacenet", a file, a function or an object, as for `run`.
        settings: From the names of the system's parameters to their values.
        crop: How the face is cut out: "landmarks", "aligned", "viola-jones" or "none".
        device: For components that take `device`.

    Returns:
        The `score`, which is higher the more alike they are, the two cropped `faces`, and any
        `correspondences` between points in them. Its `save_picture(path)` draws those.

    Examples:
        >>> found = biobench.match("passport.jpg", "selfie.jpg", "mobilefacenet")  # doctest: +SKIP
        >>> print(found.score)  # doctest: +SKIP
    """
    # The two faces are nobody's business afterwards, so they stay out of the cache.
    with (
        random_state_kept(),
        using(),
        redirect_stdout(sys.stderr),
        tempfile.TemporaryDirectory() as folder,
    ):
        chosen = _system(named(system), settings or {}, resolve_device(device))
        plan = _one_trial(Path(first), Path(second), crop)
        scheduler = Scheduler(jobs=0, progress=False, folder=Path(folder))
        faces = _faces(scheduler, plan, chosen)
        (start,) = starts(scheduler, plan, [chosen])
        for note in start.notes:
            warn(note)
        scorings = Scorer(plan, chosen, start.sources).of_all(plan.blocks)
        scheduler.run([scoring.task for scoring in scorings], chosen.name, lambda: None)
        if cause := scheduler.failure_among(scoring.task for scoring in scorings):
            raise ComponentError(f"{chosen.name} failed: {cause}")
        (score,), _ = gathered(scheduler, plan, scorings)
        points = _correspondences(scheduler, plan, chosen, start.sources)
    return Match(chosen.name, float(score), chosen.parameters, faces, points)


def _system(name: str, settings: Mapping[str, Any], device: str) -> System:
    entries, sweeps = parse_system(name, "cosine"), as_sweeps(settings)
    check_settings(sweeps, entries)
    systems = configure(name, entries, sweeps, {"random_state": 0, "device": device})
    if len(systems) > 1:
        raise InputError("match takes one value for each setting")
    return systems[0].untrained("two photos give nothing to fit it on")


def _one_trial(first: Path, second: Path, crop: str) -> Plan:
    faces = Preparation(crop=registry().find(crop, "cropper").component.name)
    sets = [SampleSet.of(Sample(*each)) for each in (("first", "", first), ("second", "", second))]
    design = Design(sets, [Block(np.array([0]), np.array([1]))])
    return plan_of(Protocol(name="match", engine="", dataset="", faces=faces), design)


def _faces(scheduler: Scheduler, plan: Plan, system: System) -> tuple[Face, Face]:
    """As the system's first stage gets them. The reference and the probe are a batch each."""
    cutter = Cutter.of(plan.protocol.faces)
    alignment = cutter.source_of(system.stages[0].alignment)
    prepared = prepare_faces(scheduler, "match", plan.images, cutter, alignment)
    for row, why in prepared.failures.items():
        raise InputError(f"{plan.images.samples[row].path}: {why}")
    first, second = (f for t in prepared.tasks for f in faces_in(scheduler.entry(t), View()) if f)
    return first, second


def _correspondences(scheduler: Scheduler, plan: Plan, system: System, sources: Sources) -> Array:
    for stage in system.of("matcher"):
        matcher = stage.build()
        if hasattr(matcher, "correspondences") and matcher.view.size is None:
            entries = map(scheduler.entry, Graph(plan, system, sources).per_batch(stage))
            reference, probe = (entry.read_groups(["0"])["0"] for entry in entries)
            try:
                return matcher.correspondences(probe, reference)[:, ::-1]
            except Exception as error:
                raise ComponentError(f"{system.name} failed: {describe(error)}") from error
    return np.empty((0, 2, 2))
