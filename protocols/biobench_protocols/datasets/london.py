"""The Face Research Lab London Set: `<subject>_<view number>.jpg`."""

from pathlib import Path

from biobench import Dataset, Sample, files_in, read_table
from biobench_protocols.datasets.files import images_named, none_found

_POSES = ("left_profile", "left_3quarter", "front", "right_3quarter", "right_profile")
_VIEWS = [f"{expression}_{pose}" for expression in ("neutral", "smiling") for pose in _POSES]


def read(folder: Path) -> Dataset:
    files = files_in(folder)
    attributes = {}
    for table in (path for path in files if path.name.lower() == "london_faces_info.csv"):
        for row in read_table(table, {"face_id": ()}):
            cells = {name.removeprefix("face_"): value for name, value in row.cells.items()}
            cells["ethnicity"] = cells.pop("eth", "")
            subject = cells.pop("id").lstrip("Xx").zfill(3)
            attributes[subject] = {
                name: value for name, value in cells.items() if value not in ("", "NA")
            }
    samples = [
        Sample(name[0], name[1], path, _VIEWS[int(name[2]) - 1], attributes.get(name[1], {}))
        for path, name in images_named(files, r"(\d{3})_(0[1-9]|10)")
    ]
    if not samples:
        raise none_found(folder, "001_03.jpg")
    return Dataset(samples)
