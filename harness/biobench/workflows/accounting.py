"""What became of every file in a dataset's folder."""

from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path

from biobench.core.datasets import Sample
from biobench.core.files import entries_in, is_image

# Suffixes of what goes with a dataset. Any other file may be a picture that got lost.
_COMPANIONS = (
    ".txt .md .rst .csv .tsv .json .yaml .yml .toml .xml .html .xlsx .xls .ods .doc .docx .log "
    ".tem .lm2 .lm3 .pts .mat .npy .npz .parquet .bin .py .sh .m .zip .tar .gz .tgz .aae .xmp"
)


class Reason(StrEnum):
    UNUSED = "images that the protocol does not use"
    UNPLACED = "images whose name or place the dataset does not know"
    UNREADABLE = "files in no format that can be read as an image"
    COMPANION = "notes, tables and other files that are no images"
    LITTER = "files or folders that a system or an archive left"


MAY_BE_LOST = (Reason.UNPLACED, Reason.UNREADABLE)


def passed_over(
    folder: Path, known: Iterable[Sample], used: Iterable[Sample]
) -> dict[Reason, list[str]]:
    """Every file that is not used, under its reason. `known` is empty where a list names all."""
    known_paths, used_paths = ({sample.path for sample in each} for each in (known, used))
    found = defaultdict(list)
    for path, is_litter in entries_in(folder):
        if path in used_paths:
            continue
        if is_litter:
            reason = Reason.LITTER
        elif path in known_paths or (is_image(path) and not known_paths):
            reason = Reason.UNUSED
        elif is_image(path):
            reason = Reason.UNPLACED
        elif path.suffix.lower() in _COMPANIONS.split() or path.name.upper() in (
            "README",
            "LICENSE",
        ):
            reason = Reason.COMPANION
        else:
            reason = Reason.UNREADABLE
        found[reason].append(path.relative_to(folder).as_posix())
    return {reason: found[reason] for reason in Reason if reason in found}
