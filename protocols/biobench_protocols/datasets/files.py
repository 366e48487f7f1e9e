"""Finding files in a folder as people really unpack it."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from biobench import InputError

IMAGE_TYPES = frozenset(
    [
        ".jpg",
        ".jpeg",
        ".png",
        ".ppm",
        ".pgm",
        ".pnm",
        ".bmp",
        ".tif",
        ".tiff",
        ".webp",
        ".gif",
        ".jp2",
        ".avif",
    ]
)
MAX_FILES = 5_000_000
MAX_DEPTH = 50


def files_in(folder: Path) -> list[Path]:
    """Every file below `folder`, without the hidden ones that systems and archives leave."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    files, visited = [], set()
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        if (real := Path(parent).resolve()) in visited:  # a link back up the tree
            folders.clear()
            continue
        visited.add(real)
        if len(Path(parent).parts) > len(folder.parts) + MAX_DEPTH:
            raise InputError(f"{folder} has folders more than {MAX_DEPTH} deep")
        folders[:] = sorted(name for name in folders if _is_content(name))
        files += [Path(parent, name) for name in sorted(names) if _is_content(name)]
        if len(files) > MAX_FILES:
            raise InputError(f"{folder} holds more than {MAX_FILES:,} files")
    return files


def images_named(files: Iterable[Path], pattern: str) -> Iterator[tuple[Path, re.Match[str]]]:
    """The images whose name, without its suffix, matches `pattern` in any letter case."""
    compiled = re.compile(pattern, re.IGNORECASE)
    for path in files:
        if path.suffix.lower() in IMAGE_TYPES and (found := compiled.fullmatch(path.stem)):
            yield path, found


def none_found(folder: Path, example: str) -> InputError:
    return InputError(f"{folder} holds no images named like {example}")


def subject_name(text: str, where: object) -> str:
    """With single spaces, and accents stored in one way on every system."""
    name = unicodedata.normalize("NFC", " ".join(text.split()))
    if any(unicodedata.category(character) == "Cc" for character in name):
        raise InputError(f"{where}: the subject '{name}' holds a control character")
    return name


def refuse_two_spellings(subjects: set[str], source: Path) -> None:
    """Taken as two people, one person could be in both training and test."""
    seen: dict[str, str] = {}
    for subject in sorted(subjects):
        if (other := seen.setdefault(folded(subject), subject)) != subject:
            raise InputError(
                f"{source}: subjects '{other}' and '{subject}' differ only in letter case; "
                "spell one person one way, or rename one of them"
            )


def folded(text: object) -> str:
    return unicodedata.normalize("NFC", str(text)).casefold()


def _is_content(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in ("__macosx", "thumbs.db")


def _refuse(error: OSError) -> None:
    raise InputError(f"cannot read {error.filename}: {error.strerror}")
