"""Pictures and downloads that stand inside a page, so that it needs no other file."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path

from PIL import Image

import biobench
from biobench import Array, ProtocolRecord
from biobench_leaderboard import papers
from biobench_leaderboard.cells import Table
from biobench_leaderboard.entries import Entry


def downloads(table: Table) -> dict[str, tuple[str, str]]:
    """By the name of each format, its suffix and its address."""
    texts = {
        "CSV": ("csv", "text/csv", "\ufeff" + papers.as_csv(table)),  # or Excel misreads it
        "LaTeX": ("tex", "application/x-tex", papers.latex([table])),
    }
    return {
        name: (suffix, _address(kind, text.encode(errors="replace")))
        for name, (suffix, kind, text) in texts.items()
    }


def masks(protocol: ProtocolRecord) -> str:
    return _picture(biobench.mask_drawing(protocol), "PNG", 260)


def faces(entry: Entry, data: Mapping[str, str | Path]) -> list[tuple[str, str]]:
    """Of its most confident errors. The address of a face that is not at hand is empty."""
    pairs = zip(entry.worst["reference"], entry.worst["probe"], strict=True)
    found = biobench.publishable_faces(entry.result, pairs, data)
    return [
        (_picture(first, "JPEG", 200), _picture(second, "JPEG", 200)) for first, second in found
    ]


def _picture(pixels: Array | None, form: str, side: int) -> str:
    if pixels is None:
        return ""
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((side, side))
    image.save(file, form, quality=85)
    return _address(f"image/{form.lower()}", file.getvalue())


def _address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
