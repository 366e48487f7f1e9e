"""Notes which files a run used, so that a site can show a command that works."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from biobench.components.registry import Registered, registry
from biobench.components.systems import Stage
from biobench.core.parameters import recorded
from biobench.protocols.data import Datasets
from biobench.protocols.plan import Plan
from biobench.results.records import Origin

_NEED_NO_INSTALLING = ("biobench", "python", "scikit-learn")


def origin_of(plan: Plan, stages: Sequence[Stage], datasets: Datasets) -> Origin:
    protocol, elsewhere = plan.protocol, dict[str, None]()

    def shown(path: Path) -> str:
        if (relative := _relative(path)) is None:
            elsewhere[path.name] = None
        return relative or path.name

    installed = {e.component.target: e for e in registry().of("protocol") if e.version}
    entries = [*_behind(plan), *(stage.entry for stage in stages if not stage.is_table)]
    entries += filter(None, [installed.get(protocol.file)])
    paths = [getattr(entry.component.target, "path", None) for entry in entries]
    packages = [e for e in entries if e.version and e.distribution not in _NEED_NO_INSTALLING]
    files = {}
    for stage in stages:
        if stage.is_table:
            files[stage.name] = shown(stage.entry.component.target.path)
        own = (value for value in stage.arguments.values() if isinstance(value, Path))
        files |= {recorded(path): shown(path) for path in own}
    data = datasets.given(protocol.dataset)
    return Origin(
        summary=protocol.summary,
        protocol_file=shown(protocol.file)
        if protocol.file and protocol.file not in installed
        else "",
        data=(data and _relative(data)) or "",
        plugins=[shown(path) for path in dict.fromkeys(paths) if path],
        packages=sorted({f"{entry.distribution}=={entry.version}" for entry in packages}),
        files=files,
        elsewhere=list(elsewhere),
    )


def _behind(plan: Plan) -> Iterator[Registered]:
    """The components of the protocol itself."""
    protocol, faces = plan.protocol, plan.protocol.faces
    yield registry().find(protocol.dataset, "dataset")
    yield registry().find(protocol.engine, "engine")
    yield registry().find(faces.crop, "cropper")
    if faces.detector:
        yield registry().find(faces.detector, "detector")
    if plan.record.degradation:
        yield registry().find(plan.record.degradation.name, "degradation")


def _relative(path: Path) -> str | None:
    """None if it is outside the working folder, or if that would give the user's name away."""
    whole, here = Path(os.path.normpath(path.absolute())), Path.cwd()
    passes_home = whole.is_relative_to(Path.home()) and not here.is_relative_to(Path.home())
    return (
        whole.relative_to(here).as_posix()
        if whole.is_relative_to(here) and not passes_home
        else None
    )
