"""Sorts results into boards, within which they can be compared, and gives each its place."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from biobench import (
    InputError,
    OperatingPoints,
    ProtocolRecord,
    Result,
    Verifications,
    slug,
    standings,
    warn,
)
from biobench_leaderboard.copies import mark_copies
from biobench_leaderboard.entries import Entry, make_entry
from biobench_leaderboard.labels import give_names
from biobench_leaderboard.names import brief, is_higher_better
from biobench_leaderboard.styles import give_styles
from biobench_leaderboard.sweeps import mark_sweeps


@dataclass(frozen=True, eq=False)
class Board:
    entries: list[Entry]  # the best first
    headline: str

    @property
    def protocol(self) -> ProtocolRecord:
        return self.entries[0].result.record.protocol

    @cached_property
    def ranked(self) -> list[Entry]:
        """They come first."""
        return [entry for entry in self.entries if entry.is_ranked]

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
    undegraded: dict[object, Entry] = {}

    def precedence(result: Result) -> tuple[bool, ...]:
        """Of two copies the first is kept, and a submitted one must not displace a rerun one."""
        record, is_rerun = result.record, verified and verified.extent(result.folder) == "rerun"
        # The best of a sweep is no better for being run again, but a default was there before it.
        hides_its_origin = bool(record.swept) != bool(record.settings)
        return bool(record.protocol.degradation), _is_masked(result), not is_rerun, hides_its_origin

    for result in sorted(results, key=precedence):
        record, is_degraded = result.record, bool(result.record.protocol.degradation)
        if is_degraded:
            clean = undegraded.get(_study_key(result, record.clean_scores_sha256))
        else:
            clean = unmasked.get(_twin_key(result)) if _is_masked(result) else None
        try:
            entry = make_entry(result, points, clean)
        except InputError as error:
            warn(str(error))
            continue
        entry.checked = verified.extent(result.folder) if verified else None
        if is_degraded and clean and _joins(entry, clean):
            continue
        # A submitted copy of a result is not a second system.
        kept = groups[record.protocol.identity].setdefault(
            (entry.label, entry.scores_sha256), entry
        )
        if not is_degraded:
            undegraded[_study_key(result, entry.scores_sha256)] = kept
            if not _is_masked(result):
                unmasked[_twin_key(result)] = entry
    return finished([_board(list(groups[key].values())) for key in sorted(groups, key=str)])


def finished(found: list[Board]) -> list[Board]:
    """Gives the rows their standings, names and styles, which depend on who else is there."""
    for board in found:
        figures = [entry.figures["all"][board.headline] for entry in board.ranked]
        own = standings(figures, is_higher_better(board.headline))
        for entry, standing in zip(board.ranked, own, strict=True):
            entry.standing = standing
    give_names([entry for board in found for entry in board.entries])
    give_styles([board.entries for board in found])
    return found


def _joins(degraded: Entry, clean: Entry) -> bool:
    """Adds it to the clean row, unless it failed a check or contradicts one that is there."""
    degradation = degraded.result.record.protocol.degradation
    same = [e for e in clean.degraded if e.result.record.protocol.degradation == degradation]
    if degraded.checked == "FAILED":
        return False
    if not same:
        clean.degraded.append(degraded)
    return all(other.scores_sha256 == degraded.scores_sha256 for other in same)


def _board(entries: list[Entry]) -> Board:
    headline = entries[0].result.record.protocol.headline
    if not all(headline in entry.figures["all"] for entry in entries):  # too few trials to reach it
        headline = "eer"
    counts = Counter(entry.label for entry in entries)
    for entry in entries:  # from other code or weights
        if counts[entry.label] > 1:
            entry.label += f" ({entry.result.folder.name[-10:]})"

    def merit(entry: Entry) -> tuple[bool, bool, float, str]:
        value = entry.figures["all"][headline].value * (-1 if is_higher_better(headline) else 1)
        return entry.is_distrusted, entry.is_swept, value, entry.label

    mark_copies(entries)
    mark_sweeps(entries)
    return Board(sorted(entries, key=merit), headline)


def _is_masked(result: Result) -> bool:
    return bool(result.record.protocol.preparation.get("masks"))


def _twin_key(result: Result) -> str:
    record = result.record
    system = record.system, record.parameters, record.seed
    parts = [c.model_dump(exclude={"summary"}) for c in record.components]
    return repr((unmasked_identity(record.protocol), system, parts))


def unmasked_identity(protocol: ProtocolRecord) -> str:
    """The same for a protocol and its twin with masks."""
    crop = {key: value for key, value in protocol.preparation.items() if key != "masks"}
    data = (
        protocol.fingerprint,
        protocol.training_fingerprint,
        protocol.trials_key,
        crop,
        protocol.dev_sha256,
    )
    return repr(data)


def _study_key(result: Result, clean_scores_sha256: str | None) -> object:
    record = result.record
    protocol = record.protocol.model_copy(update={"degradation": None})
    return protocol.identity, record.label, record.seed, clean_scores_sha256


def board_names(boards: Sequence[Board]) -> list[str]:
    """File names. Two boards of one protocol are told apart by a digest."""
    names = [slug(board.protocol.title) for board in boards]
    return [
        name if names.count(name) == 1 else f"{name}-{brief(repr(board.protocol.identity))}"
        for name, board in zip(names, boards, strict=True)
    ]
