"""A protocol's crops on one picture, the doubtful ones first."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from biobench.core.contracts import Face
from biobench.core.errors import FaceError, InputError, writing
from biobench.core.names import name_order
from biobench.faces.cutting import Cutter
from biobench.faces.images import read_image, source_of
from biobench.workflows.preparing import Faces

MOST_TILES = 240
_SIDE, _CAPTION, _GAP, _ACROSS = 144, 30, 8, 12
_ORDINARY, _DOUBTFUL, _LANDMARK = "#222222", "#d55e00", "#00e5ff"
_CAPTIONS = {
    "several faces": "several faces",
    "no face": "landmarks guessed",
    "aligned": "taken as aligned",
}


def write_sheet(path: Path, title: str, faces: Faces, cutter: Cutter) -> None:
    chosen = list(_chosen(faces))
    across = min(_ACROSS, max(len(chosen), 4))
    step, lines = (_SIDE + _GAP, _SIDE + _CAPTION + _GAP), -(-len(chosen) // across)
    sheet = Image.new("RGB", (across * step[0] + _GAP, lines * step[1] + _CAPTION), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(12)
    heading = (
        f"{title}: {len(chosen):,} of {len(faces.images.samples):,} images, doubtful ones first"
    )
    draw.text((_GAP, _GAP), heading, _ORDINARY, ImageFont.load_default(15))
    masked = {row for batch in faces.images.batches if batch.is_masked for row in batch.rows}
    for at, (row, doubt) in enumerate(chosen):
        left, top = _GAP + at % across * step[0], _CAPTION + at // across * step[1]
        sheet.paste(_tile(faces, row, cutter, row in masked), (left, top))
        if doubt:
            draw.rectangle(
                (left - 3, top - 3, left + _SIDE + 2, top + _SIDE + 2), None, _DOUBTFUL, 3
            )
        name = faces.images.samples[row].id
        while draw.textlength(name[-60:], font) > _SIDE:
            name = "…" + name[-60:][2:]
        while draw.textlength(doubt, font) > _SIDE:
            doubt = doubt[:-2] + "…"
        draw.text((left, top + _SIDE + 3), name, _ORDINARY, font)
        draw.text((left, top + _SIDE + 16), doubt, _DOUBTFUL, font)
    with writing(path):
        sheet.save(path)


def check_sheet_path(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp", ".pdf"):
        raise InputError(f"--sheet {path}: name a .png, .jpg, .webp or .pdf file")
    if not path.parent.is_dir():
        raise InputError(f"--sheet {path}: no folder {path.parent}")


def _chosen(faces: Faces) -> Iterator[tuple[int, str]]:
    """Rows with their doubts. Ordinary ones get at least a quarter, spread over the subjects."""
    samples = faces.images.samples
    doubts = {row: why.removeprefix("its ") for row, why in faces.failures.items()}
    for number, rows in enumerate(faces.copies, 1):
        doubts |= dict.fromkeys(rows, f"copy {number}")
    for row, remark in faces.assumed.items():
        doubts.setdefault(row, next((c for w, c in _CAPTIONS.items() if w in remark), remark))
    ordinary = sorted(
        set(range(len(samples))) - doubts.keys(), key=lambda r: name_order(samples[r].id)
    )
    doubtful = list(doubts.items())[: MOST_TILES - min(len(ordinary), MOST_TILES // 4)]
    yield from doubtful
    count = min(len(ordinary), MOST_TILES - len(doubtful))
    yield from ((ordinary[at], "") for at in np.linspace(0, len(ordinary) - 1, count).astype(int))


def _tile(faces: Faces, row: int, cutter: Cutter, is_masked: bool) -> Image.Image:
    """An image that failed is shown whole, if it can be read."""
    sample = faces.images.samples[row]
    face = Face(np.full((1, 1, 3), 230, np.uint8), np.empty((0, 2)))
    with suppress(FaceError):
        if row in faces.failures:
            file = source_of(sample)
            face = Face(read_image(file), face.landmarks)
        else:
            face = cutter.cut(sample, None, is_masked).face
    size = np.array(face.image.shape[1::-1])
    tile = ImageOps.pad(Image.fromarray(face.image), (_SIDE, _SIDE), color="white")
    # Where the cropper needs none, landmarks only place the masks.
    if sample.landmarks or is_masked or cutter.cropper.build().needs_landmarks:
        for x, y in (face.landmarks + 0.5 - size / 2) * _SIDE / size.max() + _SIDE / 2:
            ImageDraw.Draw(tile).circle((x, y), 2.5, _LANDMARK, "black")
    return tile
