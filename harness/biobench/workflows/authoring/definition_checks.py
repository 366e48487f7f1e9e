"""The checks of the components that are no methods, each named as `plugin check` shows it."""

from typing import Any

import numpy as np

from biobench.components.grammar import parse_system
from biobench.components.naming import titled
from biobench.components.registry import Registered, registry
from biobench.components.settings import as_sweeps, check_settings
from biobench.core.errors import ConformanceError, InputError
from biobench.core.parameters import parameters_of
from biobench.faces.degrading import degrader_of, degraders
from biobench.faces.geometry import moved
from biobench.protocols.data import DataPaths, Datasets
from biobench.protocols.loading import load
from biobench.protocols.reported import reported_tables
from biobench.protocols.schema import Suite
from biobench.workflows.authoring.exercises import portrait

_METHOD_OF = {"detector": "detect", "cropper": "crop", "degradation": "degrade", "engine": "design"}


class DefinitionChecks:
    def __init__(self, entry: Registered, data: DataPaths | None) -> None:
        self._entry, self._data = entry, data

    def loads(self) -> None:
        component = self._entry.component
        if component.kind == "dataset":
            self._read()
        elif component.kind in _METHOD_OF:
            target = self._entry.load()
            parameters_of(target)
            if not hasattr(target, _METHOD_OF[component.kind]):
                raise ConformanceError(f"it has no {_METHOD_OF[component.kind]}()")
        elif component.kind == "system":
            parse_system(component.target, "cosine")
        elif component.kind == "reported":
            reported_tables(component.target)
        elif isinstance(loaded := load(component.target), Suite):
            degraders(loaded.degrade)
            for runs in loaded.runs:
                entries = [
                    e for system in runs.systems for e in parse_system(titled(system)[1], "svm")
                ]
                check_settings(as_sweeps(runs.set) | as_sweeps(runs.choose), entries)
                for protocol in runs.protocols or loaded.protocols:
                    load(protocol, component.target.parent)
        else:
            registry().find(loaded.dataset, "dataset")
            for system in loaded.baselines:
                parse_system(titled(system)[1], loaded.classifier)

    def samples(self) -> None:
        samples = self._read().samples
        for sample in samples:
            if not all(isinstance(text, str) for text in (sample.id, sample.subject, sample.view)):
                raise ConformanceError(f"in sample {sample.id}, id, subject and view must be text")
            if not sample.path.is_file():
                raise ConformanceError(f"no file {sample.path}; start paths from the folder given")
        if len({sample.subject for sample in samples}) < 2:
            raise ConformanceError("it finds fewer than two subjects")

    def detections(self) -> None:
        for found in self._entry.build().detect(portrait().image):
            if (np.shape(found.box), np.shape(found.landmarks)) != ((4,), (5, 2)):
                raise ConformanceError("a detection is a box of 4 numbers and (5, 2) landmarks")

    def crops(self) -> None:
        photo = portrait()
        crop = self._entry.build().crop(photo)
        if crop.face.image.dtype != np.uint8 or crop.face.image.shape[2:] != (3,):
            raise ConformanceError("a crop is uint8 pixels of shape (height, width, 3)")
        if not np.allclose(moved(photo.landmarks, crop.affine), crop.face.landmarks, atol=0.5):
            raise ConformanceError(
                "its affine map does not take the photo's landmarks to the crop's"
            )

    def photos(self) -> None:
        usual = getattr(self._entry.load(), "severities", ())
        if not len(usual):
            raise ConformanceError("give it `severities` to try, as in severities = (1, 2, 4)")
        photo, name = portrait(), next(iter(parameters_of(self._entry.load())))
        each = [degrader_of(self._entry, {name: severity}) for severity in usual]
        first, second = ([degrader.applied(photo) for degrader in each] for _ in range(2))
        if not np.array_equal(first, second):
            raise ConformanceError("the same photo came out in two ways; draw only from `random`")
        if all(np.array_equal(photo.image, image) for image in first):
            raise ConformanceError("it leaves the photo as it is, at each of its severities")

    def determinism(self) -> None:
        if self._read() != self._read():
            raise ConformanceError("two readings differ; sort what the file system lists")

    def _read(self) -> Any:
        try:
            return Datasets(self._data).read(self._entry.component.name)
        except InputError as error:
            raise ConformanceError(str(error)) from error
