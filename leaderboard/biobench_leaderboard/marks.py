"""The marks after a row's name, and the notes that say how far to trust it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from biobench_leaderboard.cells import Cell
from biobench_leaderboard.entries import Entry

CHECKED = {
    "rerun": "a random sample of its trials scored the same again",
    "not rerun": "its figures follow from its scores, which are taken on trust",
    "no": "nothing of it was checked",
    "FAILED": "it contradicts its own scores, its system or its protocol",
}
MARKS: dict[str, Callable[[Entry], object]] = {  # `trust_notes` explains them
    "*": lambda entry: entry.is_distrusted,
    "†": lambda entry: entry.result.record.overlapping_training,
    "‡": lambda entry: entry.copy_of,
    "§": lambda entry: entry.is_swept,
    "!": lambda entry: entry.warnings,
}


def marked(entry: Entry) -> str:
    return " ".join([entry.name, *marks(entry)])


def marks(entry: Entry) -> list[str]:
    return [mark for mark, applies in MARKS.items() if applies(entry)]


def trust_notes(entries: Sequence[Entry]) -> list[str]:
    """What the marks of these rows mean, and their warnings."""
    reasons = {
        "it was trained on some of the test subjects": any(
            entry.result.record.trained_on_test_subjects for entry in entries
        ),
        "it failed a check": any(entry.checked == "FAILED" for entry in entries),
        "its warning (!) says that its scores are nearly all the same": any(
            entry.assessment.flat for entry in entries
        ),
    }
    notes = []
    if applying := [reason for reason, applies in reasons.items() if applies]:
        notes.append(f"* Outside the ranking, as {', or '.join(applying)}.")
    if overlaps := [name for e in entries for name in e.result.record.overlapping_training]:
        names = " or ".join(dict.fromkeys(overlaps))
        notes.append(f"† Trained on {names}, which shares people with the test data.")
    copies = (f"‡ {e.name} has the same scores as {e.copy_of.name}." for e in entries if e.copy_of)
    notes += dict.fromkeys(copies)
    if any(entry.is_swept for entry in entries):
        notes.append(
            "§ One of several settings that were tried on the test trials. The best of those looks "
            "better than it is, so they stand outside the ranking; --choose gives a fair figure."
        )
    has_several = len({entry.result.record.protocol.name for entry in entries}) > 1
    return notes + warning_notes(
        (entry.name + f" on {entry.result.record.protocol.name}" * has_several, entry.warnings)
        for entry in entries
    )


def warning_notes(warned: Iterable[tuple[str, Sequence[str]]]) -> list[str]:
    """From the names of rows and their warnings. Each warning stands once."""
    concerned: dict[str, dict[str, None]] = defaultdict(dict)
    for name, warnings in warned:
        for warning in warnings:
            concerned[warning][name] = None
    return [
        f"! Warning for {'; '.join(names)} – {warning}." for warning, names in concerned.items()
    ]


def checked_notes(rows: Sequence[dict[str, Cell]]) -> list[str]:
    extents = {row["Checked"].text for row in rows if "Checked" in row}
    meanings = [f'"{name}": {text}' for name, text in CHECKED.items() if name in extents]
    return [f"Checked by the maintainers, {'; '.join(meanings)}."] * bool(meanings)
