"""Text files as people and their programs save them."""

import codecs
from pathlib import Path

from bs4 import UnicodeDammit

from biobench.core.errors import InputError

MAX_BYTES = 500_000_000
_MARKS = codecs.BOM_UTF8 + codecs.BOM_UTF16


def read_text(path: Path) -> str:
    """Read a text file in whichever encoding it has.

    Args:
        path: The file.

    Raises:
        InputError: If it is missing, empty, compressed or too large.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("names.txt").write_text("Zoë", encoding="utf-16")
        >>> biobench.read_text(Path("names.txt"))
        'Zoë'
    """
    if not path.is_file():
        raise InputError(f"no file {path}")
    if path.suffix.lower() in (".gz", ".zip", ".bz2", ".xz", ".zst", ".7z"):
        raise InputError(f"{path} is compressed; unpack it first")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES // 10**6} MB")
    if path.stat().st_size <= len(codecs.BOM_UTF8) and not path.read_bytes().strip(_MARKS):
        raise InputError(f"{path} is empty")
    return str(UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup)
