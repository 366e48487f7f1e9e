"""Sorts results into boards, within which they can be compared, and gives each its place."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from biobench import (
    InputError,
    OperatingPoints,
    ProtocolRecord,
    Result,
    Verifications,
    places,
    warn,
)
from biobench_leaderboard.copies import mark_copies
from biobench_leaderboard.entries import Entry, make_entry
from biobench_leaderboard.names import is_higher_better


@dataclass(frozen=True)
class Board:
    entries: list[Entry]  # the best first
    places: list[int | None]  # None for one that was trained on test subjects, or failed `verify`
    headline: str

    @property
    def protocol(self) -> ProtocolRecord:
        return self.entries[0].result.record.protocol

    def leaders(self, count: int) -> list[tuple[Entry, int | None]]:
        """The best, with their places. Default settings come before any of a sweep."""
        order = sorted(
            range(len(self.entries)), key=lambda at: bool(self.entries[at].result.record.settings)
        )
        return [(self.entries[at], self.places[at]) for at in sorted(order[:count])]

    @property
    def description(self) -> str:
        pooled = self.entries[0].result.record.metrics["all"]
        trains = not self.protocol.has_folds  # on other images than it tests
        data = (
            self.protocol.fingerprint[:10] + f"/{self.protocol.training_fingerprint[:4]}" * trains
        )
        copy = ", not the published set" if self.protocol.as_published is False else ""
        return (
            f"Version {self.protocol.version}; {pooled.n_genuine:,} genuine and "
            f"{pooled.n_impostor:,} impostor trials; data {data}{copy}."
        )


def boards(
    results: Iterable[Result],
    points: OperatingPoints | None = None,
    verified: Verifications | None = None,
) -> list[Board]:
    """One for each protocol version, set of images, trial list and preparation."""
    groups: dict[object, dict[object, Entry]] = defaultdict(dict)
    unmasked: dict[str, Entry] = {}

    def precedence(result: Result) -> tuple[bool, bool]:
        """Of two copies the first is kept, and a submitted one must not displace a rerun one."""
        return _is_masked(result), not verified or verified.extent(result.folder) != "rerun"

    for result in sorted(results, key=precedence):
        try:
            entry = make_entry(
                result, points, unmasked.get(_twin_key(result)) if _is_masked(result) else None
            )
        except InputError as error:
            warn(str(error))
            continue
        entry.checked = verified.extent(result.folder) if verified else None
        if not _is_masked(result):
            unmasked[_twin_key(result)] = entry
        # A submitted copy of a result is not a second system.
        groups[result.record.protocol.identity].setdefault(
            (entry.label, entry.scores_sha256), entry
        )
    return [_board(list(groups[identity].values())) for identity in sorted(groups, key=str)]


def _board(entries: list[Entry]) -> Board:
    headline = entries[0].result.record.protocol.headline
    if not all(headline in entry.figures["all"] for entry in entries):  # too few trials to reach it
        headline = "eer"
    counts = Counter(entry.label for entry in entries)
    for entry in entries:  # from other code or weights
        if counts[entry.label] > 1:
            entry.label += f" ({entry.result.folder.name[-10:]})"

    def merit(entry: Entry) -> tuple[bool, float, str]:
        value = entry.figures["all"][headline].value
        return _is_unranked(entry), -value if is_higher_better(headline) else value, entry.label

    mark_copies(entries)
    entries = sorted(entries, key=merit)
    ranked = [entry.figures["all"][headline] for entry in entries if not _is_unranked(entry)]
    given = places(ranked, higher_is_better=is_higher_better(headline))
    return Board(entries, [*given, *[None] * (len(entries) - len(given))], headline)


def _is_unranked(entry: Entry) -> bool:
    return entry.result.record.trained_on_test_subjects > 0 or entry.checked == "FAILED"


def _is_masked(result: Result) -> bool:
    return bool(result.record.protocol.preparation.get("masks"))


def _twin_key(result: Result) -> str:
    record, protocol = result.record, result.record.protocol
    crop = {key: value for key, value in protocol.preparation.items() if key != "masks"}
    data = protocol.fingerprint, protocol.training_fingerprint, protocol.trials_sha256, crop
    return repr((data, record.system, record.parameters, record.seed, record.components))
