"""Narrows boards to the systems and protocols that a paper shows, under the names that it uses."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from biobench import InputError, unknown
from biobench_leaderboard.boards import Board, finished
from biobench_leaderboard.entries import Entry

Systems = str | Iterable[str] | Mapping[str, str]


def selected(boards: list[Board], systems: Systems, protocols: str | Iterable[str]) -> list[Board]:
    """Places are then among the systems that are left. Protocols come in the order given."""
    if not (systems or protocols):
        return boards
    kept: list[Board] = []
    for pattern in as_list(protocols) or ["*"]:
        own = [board for board in boards if _matches(pattern, board.protocol.name)]
        if not own:
            raise unknown("protocol", pattern, {board.protocol.name for board in boards})
        kept += [board for board in own if board not in kept]
    entries = [entry for board in kept for entry in board.entries]
    wanted = _wanted(systems, entries) if systems else dict.fromkeys(entries, "")
    narrowed = [replace(b, entries=[e for e in b.entries if e in wanted]) for b in kept]
    swept = {entry: entry.name for entry in wanted if entry.is_swept}  # these keep their settings
    found = finished([board for board in narrowed if board.entries])
    for entry, name in wanted.items():
        entry.name = name or swept.get(entry, entry.name)
    for board in found:
        names = [entry.name for entry in board.entries]
        for name in (name for name in names if names.count(name) > 1):
            raise InputError(f"'{name}' would be the name of several rows on {board.protocol.name}")
    return found


def as_list(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _wanted(systems: Systems, entries: Sequence[Entry]) -> dict[Entry, str]:
    """Each with the name to show, or an empty one."""

    def matching(pattern: str) -> list[Entry]:
        return [e for e in entries if _matches(pattern, e.name) or _matches(pattern, e.label)]

    pairs = systems.items() if isinstance(systems, Mapping) else [("", s) for s in as_list(systems)]
    wanted: dict[Entry, str] = {}
    for name, pattern in pairs:
        if not (name or matching(pattern)) and "=" in pattern:  # a label may hold a = too
            name, _, pattern = pattern.partition("=")
        if not (own := matching(pattern.strip())):
            raise unknown("system", pattern, {entry.name for entry in entries})
        wanted |= {entry: name.strip() or wanted.get(entry, "") for entry in own}
    return wanted


def _matches(pattern: str, text: str) -> bool:
    expression = ".*".join(map(re.escape, re.sub(r"\*+", "*", pattern).split("*")))
    return bool(re.fullmatch(expression, text, re.IGNORECASE))
