"""A dataset's files: downloaded with a progress bar, and unpacked."""

import errno
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

import pooch
from rich import progress as bars
from rich.console import Console

from biobench.core.datasets import RemoteFile
from biobench.core.errors import MachineError, describe
from biobench.exchange.downloads import no_content

MAX_UNPACKED_BYTES = 50 * 10**9
MAX_MEMBERS = 5_000_000


def downloaded(file: RemoteFile, mirror: str | None, folder: Path, console: Console) -> Path:
    """A file that an earlier attempt finished is kept."""
    url = f"{mirror.rstrip('/')}/{file.name}" if mirror else file.url
    pooch.get_logger().setLevel("WARNING")
    columns = bars.TextColumn("{task.description}"), bars.BarColumn(), bars.DownloadColumn()
    with bars.Progress(*columns, console=console) as shown:
        downloader = pooch.HTTPDownloader(_Bar(shown, file.name), chunk_size=1 << 16)
        try:
            path = Path(pooch.retrieve(url, file.sha256, file.name, folder, downloader=downloader))
            if not (cause := None if file.sha256 else no_content(path)):
                return path
            path.unlink()
        except OSError as error:
            cause = getattr(error, "strerror", None) or describe(error)[:200]
            cause = f"{cause} in {folder}" if error.errno == errno.ENOSPC else cause
        except ValueError:
            cause = "its checksum is wrong"
    raise MachineError(f"could not download {url}: {cause}. The same command tries again")


class _Bar:
    """A rich bar, in the form in which pooch drives one of tqdm."""

    total = 0

    def __init__(self, shown: bars.Progress, name: str) -> None:
        self._shown, self._task = shown, shown.add_task(name, total=None)

    def update(self, amount: int) -> None:
        self._shown.update(self._task, total=self.total or None, advance=amount)

    def reset(self) -> None:
        if self.total:
            self._shown.update(self._task, completed=0)

    def close(self) -> None: ...


def unpack(file: Path, folder: Path) -> None:
    """Plain files only: no link or device is ever made. A file that is no archive is copied."""
    try:
        if file.suffix == ".zip":
            with zipfile.ZipFile(file) as zipped:
                _check(file, ((each.filename, each.file_size) for each in zipped.infolist()))
                zipped.extractall(folder)
        elif file.name.endswith((".tgz", ".tar", ".tar.gz")):
            with tarfile.open(file) as tarred:
                _check(file, ((each.name, each.size) for each in tarred))
                tarred.extractall(folder, [each for each in tarred if each.isfile()])
        else:
            shutil.copyfile(file, folder / file.name)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError) as error:
        file.unlink()
        raise MachineError(
            f"{file.name} is damaged ({error}); the same command tries again"
        ) from None


def _check(file: Path, members: Iterable[tuple[str, int]]) -> None:
    total = 0
    for number, (name, size) in enumerate(members):
        total += size
        if total > MAX_UNPACKED_BYTES or number == MAX_MEMBERS:
            raise MachineError(f"{file} unpacks to more than any dataset of ours")
        member = PureWindowsPath(name)  # which knows both kinds of slash, and drives
        if member.anchor or ".." in member.parts:
            raise MachineError(f"{file} is refused: '{name}' leads out of its folder")
