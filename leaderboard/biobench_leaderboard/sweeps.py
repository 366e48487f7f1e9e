"""Finds the rows that come from a sweep. The best of those looks better than it is."""

from collections import defaultdict
from collections.abc import Sequence

from biobench_leaderboard.entries import Entry


def mark_sweeps(entries: Sequence[Entry]) -> None:
    """Beside those that say so, the rows of a system that was run with one number after another."""
    tried: dict[tuple[object, ...], dict[object, list[Entry]]] = defaultdict(dict)
    for entry in entries:
        record = entry.result.record
        numbers = {k: v for k, v in record.settings.items() if isinstance(v, int | float)}
        for name, value in (numbers | {k: str(v) for k, v in record.choices.items()}).items():
            key = record.title, record.system, name, name in numbers
            tried[key].setdefault(value, []).append(entry)
    for values in (values for values in tried.values() if len(values) > 1):
        for entry in (entry for own in values.values() for entry in own):
            entry.is_swept = True
