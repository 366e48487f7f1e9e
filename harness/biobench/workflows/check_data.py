"""Looks a copy of the data over before a long run."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from biobench.components.registry import registry
from biobench.core.contracts import View
from biobench.core.datasets import DISTRACTOR
from biobench.core.errors import InputError, some
from biobench.execution.scheduler import Scheduler
from biobench.faces.cutting import Cutter
from biobench.protocols.data import Datasets
from biobench.protocols.loading import load_protocol
from biobench.protocols.plan import make_plan
from biobench.protocols.schema import Protocol
from biobench.workflows.accounting import MAY_BE_LOST, passed_over
from biobench.workflows.contact_sheet import check_sheet_path, write_sheet
from biobench.workflows.copies import leaks
from biobench.workflows.photos import has_large_photos, refuse_uncropped_portraits
from biobench.workflows.preparing import prepare_faces

_SMALL = View((64, 64))  # at which large photos are kept, as only their faults matter here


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
    remarks: list[str]  # what would be a problem, were it not so in the published set
    passed_over: dict[str, list[str]]  # the files that are not used, by the reason


def check_data(
    name: str | Path,
    path: str | Path | None = None,
    *,
    jobs: int | None = None,
    progress: bool = True,
    sheet: str | Path | None = None,
) -> DataCheck:
    """Read and crop every image that a protocol uses, to find problems before a run does.

    Args:
        name: A protocol, or a dataset, which stands for its main protocol.
        path: Where the data is, unless it is where runs look for it by default.
        jobs: How many worker processes: all cores by default, and 0 to stay in this process.
        progress: Whether to show it, on standard error.
        sheet: A picture to write, with the crops as systems will get them.

    Returns:
        The numbers of `subjects`, `images` and `trials`, whether the data is `as_published`, and a
        table of `problems`.

    Examples:
        >>> found = biobench.check_data("synthetic-gallery", jobs=0)
        >>> found.trials, len(found.problems)
        (300, 0)
    """
    if sheet:
        check_sheet_path(Path(sheet))
    protocol = _protocol(name)
    datasets = Datasets({protocol.dataset: path} if path else None)
    dataset, cutter = datasets.of(protocol), Cutter.of(protocol.faces)
    plan = make_plan(protocol, dataset)
    size = _SMALL if has_large_photos(plan) and not cutter.crop_view else None
    with Scheduler(jobs, progress) as scheduler:
        faces = prepare_faces(scheduler, protocol.name, plan.images, cutter, size)
    if sheet:
        write_sheet(Path(sheet), protocol.name, faces, cutter)
    used = {sample.id: sample for sample in plan.images.samples}.values()
    found = dataset.samples or used  # a list may be all that names them
    paths = [str(sample.path) for sample in plan.images.samples]
    problems = [
        *(("differs", difference) for difference in plan.differences),
        *(("assumed", remark) for remark in faces.remarks),
        *sorted(("failed", f"{paths[row]}: {why}") for row, why in faces.failures.items()),
        *sorted(("copies", " = ".join(paths[row] for row in rows)) for rows in faces.copies),
        *(
            ("leak", f"training and test: {a.path} = {b.path}")
            for a, b in leaks(plan, faces.copies)
        ),
    ]
    try:
        refuse_uncropped_portraits(plan)
    except InputError as error:
        problems.append(("uncropped", str(error)))
    place = datasets.location(protocol) or Path()
    has_files = all(sample.encoded is None for sample in used)
    left = (
        passed_over(place if place.is_dir() else place.parent, dataset.samples, used)
        if has_files
        else {}
    )
    # Beside a manifest or a list, there may be anything.
    if place.is_dir() and dataset.samples and not plan.record.as_published:
        lost = [(why, left[why]) for why in MAY_BE_LOST if why in left]
        problems += [("left out", f"{len(files):,} {why}: {some(files)}") for why, files in lost]
    inherent = ("assumed", "copies") if plan.record.as_published else ()
    remarks = [f"{kind}: {detail}" for kind, detail in problems if kind in inherent]
    problems = [(kind, detail) for kind, detail in problems if kind not in inherent]
    return DataCheck(
        protocol=protocol.name,
        subjects=len({sample.subject for sample in found} - {"", DISTRACTOR}),
        images=len(found),
        views=dict(sorted(Counter(sample.view for sample in used).items())),
        trials=plan.trial_count,
        fingerprint=plan.record.fingerprint,
        training_fingerprint=plan.record.training_fingerprint,
        trials_sha256=plan.record.trials_sha256,
        as_published=plan.record.as_published,
        problems=pd.DataFrame(problems, columns=["kind", "detail"]),
        remarks=remarks,
        passed_over={str(reason): files for reason, files in left.items()},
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
