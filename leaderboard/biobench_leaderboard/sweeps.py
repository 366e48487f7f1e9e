"""Finds the rows that come from a sweep. The best of those looks better than it is."""

from collections import defaultdict
from collections.abc import Sequence

from biobench_leaderboard.entries import Entry


def mark_sweeps(entries: Sequence[Entry]) -> None:
    """Beside those that say so, the rows of a system that was run with one number after another."""
    tried: dict[tuple[str, str, str], dict[float, list[Entry]]] = defaultdict(dict)
    for entry in entries:
        record = entry.result.record
        for name, value in record.settings.items():
            if isinstance(value, int | float):
                tried[record.title, record.system, name].setdefault(value, []).append(entry)
    for values in (values for values in tried.values() if len(values) > 1):
        for entry in (entry for own in values.values() for entry in own):
            entry.is_swept = True
