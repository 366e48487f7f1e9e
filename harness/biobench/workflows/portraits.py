"""Faces of a result, as its systems saw them, for showing to people."""

from collections.abc import Iterable
from contextlib import suppress

from biobench.components.registry import registry
from biobench.core.contracts import Array
from biobench.core.errors import FaceError
from biobench.faces.cutting import Cutter
from biobench.protocols.data import DataPaths, Datasets
from biobench.protocols.loading import load_protocol
from biobench.results.storing import Result


def publishable_faces(result: Result, ids: Iterable[str], data: DataPaths) -> dict[str, Array]:
    """The unmasked crops of the samples `ids`, but none that the dataset's licence withholds."""
    datasets, name = Datasets(data), result.record.protocol.name
    if name not in {entry.component.name for entry in registry().of("protocol")}:
        return {}
    protocol = load_protocol(name)
    if protocol.dataset != result.record.protocol.dataset or not datasets.has(protocol):
        return {}
    dataset, cutter = datasets.of(protocol), Cutter.of(protocol.faces)
    faces, wanted = {}, set(ids)
    for sample in dataset.samples:
        if sample.id in wanted and sample.subject not in dataset.withheld:
            with suppress(FaceError):
                faces[sample.id] = cutter.cut(sample).face.image
    return faces
