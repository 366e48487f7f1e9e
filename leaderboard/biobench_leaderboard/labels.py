"""Short names for the rows: a system, and only those of its settings that tell rows apart."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from biobench import Record
from biobench_leaderboard.entries import Entry


def give_names(entries: Sequence[Entry]) -> None:
    """One label gets one name on all boards, and no two labels get the same."""
    families: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        families[family_of(entry.result.record)].append(entry)
    for family, own in families.items():
        records = {entry.result.record.label: entry.result.record for entry in own}
        names = {
            label: _name(family, record, list(records.values()))
            for label, record in records.items()
        }
        are_distinct = len(set(names.values())) == len(names)
        for entry in own:
            label = entry.result.record.label
            entry.name = (
                entry.label.replace(label, names[label], 1) if are_distinct else entry.label
            )


def family_of(record: Record) -> str:
    """What a system is called without its settings. An ONNX model goes by its file's name."""
    if not record.label.startswith(record.title or record.system):
        return record.label
    if record.title or "onnx.model" not in record.settings:
        return record.title or record.system
    model = _brief(record.settings["onnx.model"])
    return re.sub(r"(?i)\bonnx\b", lambda _: model, record.system, count=1)


def _name(family: str, record: Record, family_records: Sequence[Record]) -> str:
    if not record.settings or family == record.label:
        return record.label
    differing = [
        f"{name}={_brief(value)}"
        for name, value in record.settings.items()
        if any(other.settings.get(name) != value for other in family_records)
    ]
    chosen = [
        f"{name}=choose({','.join(map(_brief, own))})" for name, own in record.choices.items()
    ]
    return " ".join([family, *differing, *chosen])


def _brief(value: Any) -> str:
    """A file without its checksum."""
    return re.sub(r"@[0-9a-f]{64}$", "", str(value))
