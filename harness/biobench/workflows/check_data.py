"""Looks a copy of the data over before a long run."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from biobench.components.registry import registry
from biobench.core.errors import InputError
from biobench.execution.scheduler import Scheduler
from biobench.faces.cutting import Cutter
from biobench.protocols.data import Datasets
from biobench.protocols.loading import load_protocol
from biobench.protocols.plan import make_plan
from biobench.protocols.schema import Protocol
from biobench.workflows.preparing import leaks, prepare_faces


@dataclass(frozen=True)
class DataCheck:
    protocol: str
    subjects: int
    images: int
    views: dict[str, int]  # images that the protocol uses, by view
    trials: int
    fingerprint: str
    training_fingerprint: str
    trials_sha256: str
    as_published: bool | None
    problems: pd.DataFrame  # with the columns "kind" and "detail"


def check_data(
    name: str | Path,
    path: str | Path | None = None,
    *,
    jobs: int | None = None,
    progress: bool = True,
) -> DataCheck:
    """Read and crop every image of a dataset's main protocol, or of the protocol `name`."""
    protocol = _protocol(name)
    dataset = Datasets({protocol.dataset: path} if path else None).of(protocol)
    plan = make_plan(protocol, dataset)
    with Scheduler(jobs, progress) as scheduler:
        faces = prepare_faces(scheduler, protocol.name, plan.images, Cutter.of(protocol.faces))
    used = {sample.id: sample for sample in plan.images.samples}.values()
    found = dataset.samples or used  # a list may be all that names them
    paths = [str(sample.path) for sample in plan.images.samples]
    problems = [
        *(("differs", difference) for difference in plan.differences),
        *(("assumed", remark) for remark in faces.remarks),
        *sorted(("failed", f"{paths[row]}: {why}") for row, why in faces.failures.items()),
        *sorted(("copies", " = ".join(paths[row] for row in rows)) for rows in faces.copies),
        *(("leak", f"training and test: {a.path} = {b.path}") for a, b in leaks(plan, faces)),
    ]
    return DataCheck(
        protocol=protocol.name,
        subjects=len({sample.subject for sample in found} - {""}),
        images=len(found),
        views=dict(sorted(Counter(sample.view for sample in used).items())),
        trials=len(plan.trials),
        fingerprint=plan.record.fingerprint,
        training_fingerprint=plan.record.training_fingerprint,
        trials_sha256=plan.record.trials_sha256,
        as_published=plan.record.as_published,
        problems=pd.DataFrame(problems, columns=["kind", "detail"]),
    )


def _protocol(name: str | Path) -> Protocol:
    if isinstance(name, Path) or set(name) & set("./"):
        return load_protocol(name)
    name = registry().find(name, "dataset", "protocol").component.name
    known = [entry.component.name for entry in registry().of("protocol")]
    if name in known:
        return load_protocol(name)
    for protocol in map(load_protocol, known):
        if protocol.dataset == name:
            return protocol
    raise InputError(f"no installed protocol uses '{name}'; give your protocol's TOML file instead")
