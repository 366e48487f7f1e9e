"""Example probes under each degradation, as a system got them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from biobench.core.contracts import Face, View
from biobench.core.errors import printable, writing
from biobench.core.names import name_order, slug
from biobench.execution.scheduler import Scheduler
from biobench.pipeline.graph import Sources
from biobench.pipeline.stored_faces import faces_at
from biobench.pipeline.tasks import Task
from biobench.protocols.plan import Plan

_SIDE, _CAPTION, _GAP, _MOST_ACROSS = 224, 30, 8, 8


def write_strip(
    scheduler: Scheduler,
    plan: Plan,
    sources: Sequence[Sources],
    withheld: Collection[str],
    folder: Path,
) -> None:
    """A line for each kind of degradation, each with another subject, but none that is withheld."""
    every = [tasks for own in sources for tasks in own.values()]
    read = partial(_lines, scheduler, plan, every, withheld)
    if lines := scheduler.run([task for own in every for task in own], plan.protocol.name, read):
        path = folder / f"{slug(plan.protocol.name)}-faces.png"
        with writing(path):
            folder.mkdir(parents=True, exist_ok=True)
            _drawn(lines).save(path)


def _lines(
    scheduler: Scheduler, plan: Plan, every: Sequence[Sequence[Task]], withheld: Collection[str]
) -> list[list[tuple[str, Face | None]]]:
    images, batches = plan.images, plan.images.batches
    # Of the ways in which the faces were cut, the largest shows the most.
    tasks = max(every, key=lambda own: scheduler.entry(own[0])["shapes"].max())
    entries = [scheduler.entry(task) for task in tasks]
    rows_of: dict[int, list[int]] = defaultdict(list)  # a clean row's, for each degradation
    for batch in (batch for batch in batches if batch.degrader):
        for clean, row in zip(batch.clean_rows, batch.rows, strict=True):
            rows_of[clean].append(row)
    has_a_face = np.concatenate([entry["failures"] == "" for entry in entries])
    shown = [r for r in rows_of if has_a_face[r] and images.samples[r].subject not in withheld]
    shown.sort(key=lambda row: name_order(images.samples[row].id))

    series: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for number, own in enumerate(plan.degraded):
        if degradation := own.record.degradation:
            series[degradation.series].append((number, degradation.condition))
    lines = []
    for at, members in enumerate(series.values() if shown else ()):
        clean = shown[(at * len(shown) // len(series) + at) % len(shown)]  # and another view
        rows = {"clean": clean} | {name: rows_of[clean][number] for number, name in members}
        faces = dict(faces_at(entries, np.array([*rows.values()]), View()))
        tiles = [(name, faces.get(row)) for name, row in rows.items()]
        lines += [tiles[start:][:_MOST_ACROSS] for start in range(0, len(tiles), _MOST_ACROSS)]
    return lines


def _drawn(lines: Sequence[Sequence[tuple[str, Face | None]]]) -> Image.Image:
    across, down = _SIDE + _GAP, _SIDE + _CAPTION + _GAP
    size = max(map(len, lines)) * across + _GAP, len(lines) * down + _GAP
    strip = Image.new("RGB", size, "white")
    draw, font = ImageDraw.Draw(strip), ImageFont.load_default(16)
    for line, tiles in enumerate(lines):
        for column, (name, face) in enumerate(tiles):
            left, top = _GAP + column * across, _GAP + line * down
            if face:
                tile = ImageOps.pad(Image.fromarray(face.image), (_SIDE, _SIDE), color="white")
                strip.paste(tile, (left, top))
            else:
                draw.text((left + _SIDE / 2, top + _SIDE / 2), "no face found", "grey", font, "mm")
            caption = printable(name)
            scale = min(1, _SIDE / draw.textlength(caption, font))
            own = font if scale == 1 else ImageFont.load_default(max(6, 16 * scale))
            draw.text((left + _SIDE / 2, top + _SIDE + 6), caption, "black", own, "ma")
    return strip
