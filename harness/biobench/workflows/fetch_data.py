"""Downloads a dataset, checks it and unpacks it. Its folder is filled only once all is checked."""

import shutil
from pathlib import Path

from rich.console import Console

from biobench.components.registry import registry
from biobench.core.datasets import Download
from biobench.core.errors import InputError, MachineError, printable, some, writing
from biobench.core.folders import data_folder
from biobench.exchange.archives import downloaded, unpack
from biobench.protocols.data import Datasets
from biobench.protocols.loading import load_protocol
from biobench.protocols.plan import make_plan


def fetch_data(
    name: str, path: str | Path | None = None, *, mirror: str | None = None, progress: bool = True
) -> Path:
    """Download and unpack a dataset, after showing its terms of use.

    Args:
        name: The dataset.
        path: The folder to put it in; by default, where runs look for it.
        mirror: The address of a folder that holds the same files under the same names.
        progress: Whether to show it, on standard error.

    Returns:
        The dataset's folder.

    Examples:
        >>> folder = biobench.fetch_data("lfw")  # doctest: +SKIP
    """
    name, download = _download_of(name)
    folder = Path(path or data_folder() / name).expanduser().absolute()
    console = Console(stderr=True, markup=False, highlight=False)
    console.print(f"Terms of use of {name}: {printable(download.terms)}", soft_wrap=True)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        if difference := _difference(name, folder):
            raise InputError(f"{folder} holds something else ({difference}); give a new folder")
        return folder
    staging = folder.with_name(f".{folder.name}.download")
    console.quiet = not progress
    files = [downloaded(file, mirror, staging, console) for file in download.files]
    unpacked = staging / "unpacked"
    shutil.rmtree(unpacked, ignore_errors=True)
    unpacked.mkdir()
    for file in files:
        with writing(unpacked):
            unpack(file, unpacked)
    if difference := _difference(name, unpacked):
        for file, remote in zip(files, download.files, strict=True):
            if remote.sha256 is None:
                file.unlink()
        raise MachineError(
            f"what was downloaded is not the published {name} ({difference}). It is in {unpacked}; "
            "the same command downloads it again"
        )
    if folder.exists():  # it may be a link, a mount or the working folder
        for child in unpacked.iterdir():
            shutil.move(child, folder)
    else:
        unpacked.rename(folder)
    shutil.rmtree(staging)
    return folder


def _download_of(name: str) -> tuple[str, Download]:
    component = registry().find(name, "dataset").component
    if component.download is None:
        others = [e.component.name for e in registry().of("dataset") if e.component.download]
        raise InputError(f"'{component.name}' has no download; these have: {some(others, 20)}")
    return component.name, component.download


def _difference(name: str, folder: Path) -> str | None:
    """How the folder differs from what the dataset's protocol of the same name pins."""
    try:
        dataset = Datasets({name: folder}).read(name)
        if name not in {entry.component.name for entry in registry().of("protocol")}:
            return None
        plan = make_plan(load_protocol(name), dataset)
    except InputError as error:
        return str(error)
    return plan.differences[0] if plan.record.as_published is False else None
