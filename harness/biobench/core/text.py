"""Text files as people and their programs save them."""

from pathlib import Path

from bs4 import UnicodeDammit

from biobench.core.errors import InputError

MAX_BYTES = 500_000_000


def read_text(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"no file {path}")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} is a spreadsheet; save it as CSV")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES // 10**6} MB")
    return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
