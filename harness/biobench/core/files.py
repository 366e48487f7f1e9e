"""The files in a folder as people really unpack it, and which of them are images."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from biobench.core.errors import InputError

MAX_FILES = 5_000_000
MAX_DEPTH = 50
# What operating systems, storage boxes, archivers and editors leave.
_LITTER = re.compile(
    r"\..*|~\$.*|.*:zone\.identifier|__macosx|__pycache__|(eh)?thumbs\.db|desktop\.ini|icon\r|"
    r"\$recycle\.bin|recycler|system volume information|lost\+found|_vti_cnf|"
    r"@eadir|@tmp|@__thumb|@recycle|@recently-snapshot|@transcode|#recycle|#snapshot",
    re.IGNORECASE | re.DOTALL,
)
# Pillow hands these to other programs, or only names them; the last three are icons.
_NOT_READ = {"EPS", "WMF", "MPEG", "HDF5", "BUFR", "GRIB", "ICO", "ICNS", "CUR"}


def existing_file(file: str | Path) -> Path:
    path = Path(os.path.expanduser(file)).absolute()  # noqa: PTH111, as pathlib raises on odd names
    if not os.path.isfile(path):  # noqa: PTH113
        raise InputError(f"no file {file}")
    return path


def files_in(folder: Path) -> list[Path]:
    """List every file below a folder, except the litter of operating systems and archives.

    Args:
        folder: Where to look. Its subfolders are searched too.

    Examples:
        >>> from pathlib import Path
        >>> Path("ada.jpg").touch()
        >>> Path(".DS_Store").touch()
        >>> [path.name for path in biobench.files_in(Path())]
        ['ada.jpg']
    """
    return [path for path, is_litter in entries_in(folder) if not is_litter]


def entries_in(folder: Path) -> Iterator[tuple[Path, bool]]:
    """Each file, with whether it is litter. A folder of litter counts as one."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    count, visited = 0, set()
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        if (real := Path(parent).resolve()) in visited:  # a link back up the tree
            folders.clear()
            continue
        visited.add(real)
        if len(Path(parent).parts) > len(folder.parts) + MAX_DEPTH:
            raise InputError(f"{folder} has folders more than {MAX_DEPTH} deep")
        if (count := count + len(names)) > MAX_FILES:
            raise InputError(f"{folder} holds more than {MAX_FILES:,} files")
        littered = set(filter(_LITTER.fullmatch, folders))
        folders[:] = sorted(set(folders) - littered)
        for name in (*sorted(littered), *sorted(names)):
            yield Path(parent, name), bool(_LITTER.fullmatch(name))


def is_image(path: Path) -> bool:
    """Tell from its suffix whether a file is an image.

    Args:
        path: The file, which is not opened.

    Examples:
        >>> from pathlib import Path
        >>> biobench.is_image(Path("ada.JPG")), biobench.is_image(Path("notes.txt"))
        (True, False)
    """
    suffix = path.suffix.lower()
    return suffix in (".jpg", ".png") or suffix in _image_suffixes()


@cache
def image_formats() -> tuple[str, ...]:
    """All that Pillow opens by itself, and HEIC."""
    from PIL import Image
    from pillow_heif import register_heif_opener

    Image.init()
    register_heif_opener(thumbnails=False)
    return tuple(name for name in Image.ID if name not in _NOT_READ)


@cache
def _image_suffixes() -> frozenset[str]:
    from PIL import Image

    formats = {*image_formats(), "MPO"}  # which the reader of JPEG opens
    return frozenset(s for s, name in Image.registered_extensions().items() if name in formats)


def _refuse(error: OSError) -> None:
    raise InputError(f"cannot read {error.filename}: {error.strerror}")
