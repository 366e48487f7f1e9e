"""Writes a protocol's images and pairs for other programs."""

import csv
import io
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pandas as pd
from PIL import Image

from biobench.core.contracts import ARCFACE, Array, Face, View
from biobench.core.digests import digest
from biobench.core.errors import InputError, unknown, warn, writing
from biobench.core.names import slug
from biobench.evaluation.subjects import has_subjects
from biobench.exchange.bins import write_bin
from biobench.exchange.tables import spreadsheet_text
from biobench.execution.scheduler import Scheduler
from biobench.faces.cutting import Cutter
from biobench.pipeline.stored_faces import faces_in
from biobench.protocols.data import DataPaths, Datasets
from biobench.protocols.loading import load_protocol
from biobench.protocols.plan import Plan, make_plan
from biobench.workflows.preparing import checked_faces, tested_batches

Format = Literal["trials", "list", "bin"]


def export_trials(
    protocol: str | Path,
    out: str | Path,
    data: DataPaths | None = None,
    jobs: int | None = None,
    *,
    format: Format = "trials",
) -> Path:
    """Write a protocol's pairs and their cropped, masked images, for another system to score.

    The formats are:

    - "trials", for a closed system: neither names nor order tell which pairs are genuine.
    - "list": `pairs.csv` with labels, folds and subjects, and `pairs.txt` with `a b 1` lines.
    - "bin": InsightFace's verification file, whose faces are aligned.

    Args:
        protocol: Its name, or its file.
        out: The folder to write into. Except for "bin", it must be new or empty.
        data: From the names of datasets to where they are.
        jobs: How many worker processes: all cores by default, and 0 to stay in this process.
        format: One of the three above.

    Returns:
        The main file. For "trials", fill in its column `score` and give it to `import_scores`.

    Examples:
        >>> biobench.export_trials("synthetic-gallery", "for-acme", jobs=0).name
        'trials.csv'
    """
    if format not in get_args(Format):
        raise unknown("format", format, get_args(Format))
    loaded, folder = load_protocol(protocol), Path(out)
    bin_file = folder / f"{slug(loaded.name).removesuffix('.bin')}.bin"
    if bin_file.exists() if format == "bin" else folder.exists() and any(folder.iterdir()):
        raise InputError(f"{bin_file if format == 'bin' else folder} is taken; give another --out")
    plan = make_plan(loaded, Datasets(data).of(loaded), keep_scores=True)
    if (plan.members.sizes > 1).any():
        raise InputError(
            f"{loaded.name} compares sets of images, which a list of pairs cannot hold"
        )
    for difference in plan.differences:
        warn(f"{loaded.name}: {difference}")

    pairs = plan.members.rows[np.concatenate([block.pairs() for block in plan.blocks])]
    tested, of_dev = np.split(pairs, [len(plan.trials)])
    # A closed system has to score the dev trials too.
    pairs = np.vstack([tested, np.unique(of_dev, axis=0)]) if format == "trials" else tested
    alignment = Cutter.of(loaded.faces).source_of(ARCFACE) if format == "bin" else None
    names = blind_names(plan) if format == "trials" else _plain_names(plan)
    encoded: dict[int, bytes] = {}
    with Scheduler(jobs, progress=True) as scheduler, writing(folder):
        faces = checked_faces(scheduler, plan, [alignment], tested_batches(plan), False)[alignment]
        for remark in faces.remarks:
            warn(f"{loaded.name}: {remark}")

        def write_images() -> None:
            (folder if format == "bin" else folder / "images").mkdir(parents=True, exist_ok=True)
            for batch, task in zip(plan.images.batches, faces.tasks, strict=False):
                found = zip(batch.rows, faces_in(scheduler.entry(task), View()), strict=True)
                for row, face in found:
                    if face and format == "bin":
                        encoded[row] = _as_png(face)
                    elif face:
                        (folder / names[row]).write_bytes(_as_png(face))

        scheduler.run(faces.tasks, loaded.name, write_images)

    with writing(folder):
        if format == "bin":
            return _bin(plan, pairs, encoded, bin_file)
        if format == "list":
            return _lists(plan, names[pairs], folder)
        table = pd.DataFrame(names[pairs[np.lexsort(pairs.T)]], columns=["reference", "probe"])
        table.assign(score="").to_csv(folder / "trials.csv", index=False)
        return folder / "trials.csv"


def blind_names(plan: Plan) -> Array:
    """They differ between protocols and copies of the data, so a list fits only its own."""
    salt, rows = digest(plan.record.identity)[:6], range(len(plan.images.samples))
    return np.array([f"images/{salt}-{row:06}.png" for row in rows], object)


def _plain_names(plan: Plan) -> Array:
    """The number tells apart what a file's name cannot, such as a face with and without masks."""
    samples = enumerate(plan.images.samples)
    return np.array([f"images/{slug(sample.id)}-{row}.png" for row, sample in samples], object)


def _as_png(face: Face) -> bytes:
    Image.fromarray(face.image).save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def _lists(plan: Plan, names: Array, folder: Path) -> Path:
    table = pd.DataFrame(names, columns=["reference", "probe"])
    table["genuine"] = plan.trials["genuine"].astype(int)
    table.to_csv(folder / "pairs.txt", sep=" ", header=False, index=False, quoting=csv.QUOTE_NONE)
    if plan.record.has_folds:
        table["fold"] = plan.trials["fold"]
    for name in ("reference_subject", "probe_subject") if has_subjects(plan.trials) else ():
        table[name] = plan.trials[name].map(spreadsheet_text)
    table.to_csv(folder / "pairs.csv", index=False)
    return folder / "pairs.csv"


def _bin(plan: Plan, pairs: Array, encoded: dict[int, bytes], path: Path) -> Path:
    is_whole = np.isin(pairs, list(encoded)).all(axis=1)
    if not is_whole.all():
        warn(
            f"{np.sum(~is_whole):,} pairs lack a face, and a .bin cannot hold a failure; they are "
            "left out, which flatters every system"
        )
    trials = plan.trials[is_whole]
    sizes = trials.groupby("fold").size() if plan.record.has_folds else pd.Series()
    if len(sizes) != 10 or sizes.nunique() > 1:
        warn("readers of a .bin cut it into ten equal folds, which are not this protocol's")
    images = [(encoded[first], encoded[second]) for first, second in pairs[is_whole].tolist()]
    write_bin(path, images, trials["genuine"].tolist())
    return path
