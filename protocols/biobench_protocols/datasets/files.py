"""What the readers share about the names of files and subjects."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from biobench import InputError, is_image


def images_named(files: Iterable[Path], pattern: str) -> Iterator[tuple[Path, re.Match[str]]]:
    """The images whose name, without its suffix, matches `pattern` in any letter case."""
    compiled = re.compile(pattern, re.IGNORECASE)
    for path in files:
        if is_image(path) and (found := compiled.fullmatch(path.stem)):
            yield path, found


def none_found(folder: Path, example: str) -> InputError:
    return InputError(f"{folder} holds no images named like {example}")


def subject_name(text: str, where: object) -> str:
    """With single spaces, and accents stored in one way on every system."""
    name = unicodedata.normalize("NFC", " ".join(text.split()))
    if any(unicodedata.category(character) == "Cc" for character in name):
        raise InputError(f"{where}: the subject '{name}' holds a control character")
    if re.fullmatch(r"#(N/A|[A-Z/0]+[!?])|\d[.,]\d+E\+\d\d", name):
        raise InputError(f"{where}: '{name}' is what a spreadsheet has left of the subject's name")
    return name


def refuse_two_spellings(subjects: set[str], source: Path) -> None:
    """Taken as two people, one person could be in both training and test."""
    seen: dict[str, str] = {}
    for subject in sorted(subjects):
        if re.fullmatch(r"\d+\.0", subject) and subject[:-2] in subjects:
            raise InputError(f"{source}: subjects '{subject[:-2]}' and '{subject}' are one number")
        if (other := seen.setdefault(folded(subject), subject)) != subject:
            raise InputError(
                f"{source}: subjects '{other}' and '{subject}' differ only in letter case; "
                "spell one person one way, or rename one of them"
            )


def folded(text: object) -> str:
    return unicodedata.normalize("NFC", str(text)).casefold()
