"""The leaderboard's tables, in a form that the terminal, the site and the papers' formats share."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from biobench import FEWEST_SUBJECTS, Difference, Estimate, difference
from biobench_leaderboard.boards import Board
from biobench_leaderboard.entries import Entry
from biobench_leaderboard.names import as_percent, in_order, title_of

THRESHOLDS_NOTE = (
    "Of all trials pooled. A trial at the threshold is accepted. A dash marks a target that "
    "too few impostor trials cannot reach."
)
TOO_FEW_NOTE = f"With fewer than {FEWEST_SUBJECTS} subjects, no interval or test can be trusted."
CHECKED = {
    "rerun": "a random sample of its trials scored the same again",
    "not rerun": "its figures follow from its scores, which are taken on trust",
    "no": "nothing of it was checked",
    "FAILED": "it contradicts its own scores, its system or its protocol",
}
_FINE_TRIALS = 5000  # from which a second decimal means something
_MAIN = (
    "accuracy",
    "hter",
    "auc",
    "eer",
    "rank1",
    "fnmr_at_fmr_0.01",
    "failure_rate",
    "eer_without_failures",
)


@dataclass(frozen=True)
class Cell:
    text: str
    interval: str = ""
    value: float | None = None  # to sort by; None for a name
    entry: Entry | None = None  # that the text names


@dataclass(frozen=True)
class Table:
    title: str
    rows: list[dict[str, Cell]]
    notes: list[str] = field(default_factory=list)

    @property
    def headings(self) -> list[str]:
        return list(dict.fromkeys(heading for row in self.rows for heading in row))

    def cells(self) -> list[list[Cell]]:
        headings = self.headings
        return [[row.get(heading, Cell("–")) for heading in headings] for row in self.rows]

    def is_numeric(self, heading: str) -> bool:
        return any(row[heading].value is not None for row in self.rows if heading in row)


def percent(figure: Estimate | Difference | float | None, digits: int = 1) -> Cell:
    if figure is None:
        return Cell("–")
    if isinstance(figure, Difference):
        value, low, high = (
            f"{100 * v:+.{digits}f}".replace("-", "−")
            for v in (figure.value, figure.low, figure.high)
        )
        return Cell(value, "" if math.isnan(figure.low) else f"{low} to {high}", figure.value)
    if isinstance(figure, Estimate):
        digits = 2 if figure.trials >= _FINE_TRIALS else digits
        value, low, high = (
            f"{100 * v:.{digits}f}" for v in (figure.value, figure.low, figure.high)
        )
        return Cell(value, f"{low}–{high}" if figure.has_interval else "", figure.value)
    return Cell(f"{100 * figure:.{digits}f}", value=figure)


def cell_of(name: str, figure: Estimate | None) -> Cell:
    """Rates are in percent, but thresholds and minDCF are not."""
    if figure is None or not name.startswith(("threshold", "min_dcf")):
        return percent(figure)
    return plain_cell(name, figure.value, figure.low, figure.high)


def plain_cell(name: str, value: float, low: float, high: float) -> Cell:
    form = ".4g" if name.startswith("threshold") else ".3f"
    between = " to " if low < 0 else "–"
    interval = "" if math.isnan(low) else f"{low:{form}}{between}{high:{form}}"
    return Cell(f"{value:{form}}", interval, value)


def ranking(board: Board) -> Table:
    def figures(entry: Entry) -> dict[str, Cell]:
        pooled = entry.figures["all"]
        names = [name for name in dict.fromkeys([board.headline, *_MAIN]) if name in pooled]
        cells = {title_of(name): cell_of(name, pooled[name]) for name in names}
        if len(entry.fold_accuracies) > 1:
            spread = statistics.stdev(entry.fold_accuracies)
            cells["Fold SD"] = percent(
                spread, 2 if pooled["accuracy"].trials >= _FINE_TRIALS else 1
            )
        return cells | ({"Checked": Cell(entry.checked)} if entry.checked else {})

    rows = [
        {"Place": Cell(str(place or "–"), value=place or len(board.places) + 1)} | row
        for place, row in zip(board.places, by_system(board, figures), strict=True)
    ]
    headline = "accuracy" if board.headline == "accuracy" else title_of(board.headline)
    resampled = "subjects"
    if not board.entries[0].assessment.has_subjects:
        resampled = (
            "groups of samples that genuine trials link, as the subjects are unknown. One subject "
            "may be in several groups, so the intervals may be too narrow"
        )
    notes = [
        f"Percent, with 95% intervals from resampling {resampled}. A system ranks below only those "
        f"whose {headline} is significantly better."
    ]
    if not board.entries[0].figures["all"][board.headline].has_interval:
        notes = [f"Percent. {TOO_FEW_NOTE} So no system ranks below another."]
    if "eer_pooled" in board.entries[0].figures["all"]:
        notes[0] += " Accuracy, AUC and EER are means over the folds."
    if candidates := len(board.entries[0].assessment.cmc or ()):
        notes[0] += f" Rank 1 is among {candidates:,} candidates."
    notes += trust_notes(board.entries)
    overlaps = [
        name for entry in board.entries for name in entry.result.record.overlapping_training
    ]
    if overlaps:
        names = " or ".join(dict.fromkeys(overlaps))
        notes.append(f"† Trained on {names}, which shares people with this protocol's data.")
    if unknown := [entry.label for entry in board.entries if "unknown" in entry.training_data]:
        notes.append(f"Training data unknown: {', '.join(unknown)}.")
    return Table("Ranking", rows, [*notes, *filter(None, [board.protocol.caveat])])


def trust_notes(entries: Sequence[Entry]) -> list[str]:
    notes = []
    if any(entry.result.record.trained_on_test_subjects for entry in entries):
        notes.append("* Trained on some of the test subjects, and so outside the ranking.")
    if any(entry.checked == "FAILED" for entry in entries):
        notes.append("* Failed a check, and so outside the ranking.")
    if any(entry.is_swept for entry in entries):
        notes.append(
            "§ One of several settings that were tried on the test trials. The best of those looks "
            "better than it is, so they stand outside the ranking; --choose gives a fair figure."
        )
    notes += [
        f"‡ {e.label} has the same scores as {e.copy_of.label}." for e in entries if e.copy_of
    ]
    extents = {entry.checked for entry in entries}
    if meanings := [f'"{name}": {text}' for name, text in CHECKED.items() if name in extents]:
        notes.append(f"Checked by the maintainers, {'; '.join(meanings)}.")
    return notes


def conditions(board: Board) -> Table:
    name = board.headline if board.headline in ("accuracy", "hter") else "eer"

    def figures(entry: Entry) -> dict[str, Cell]:
        return {c: percent(found[name]) for c, found in entry.figures.items() if c != "all"}

    return Table(f"{title_of(name)} by condition", by_system(board, figures))


def operating_points(board: Board) -> Table:
    """TAR is 1 − FNMR, so only the one that the protocol's own tables use is shown."""
    shown = (
        "tar_at_fmr" if board.headline.startswith("tar") else "fnmr_at_fmr",
        "fnir_at",
        "min_dcf",
        "eer_pooled",
    )

    def rates(entry: Entry) -> dict[str, Cell]:
        found = entry.figures["all"]
        return {title_of(n): cell_of(n, found[n]) for n in in_order(found) if n.startswith(shown)}

    prior = as_percent(board.entries[0].assessment.points.prior)
    note = (
        "A target that too few impostor trials cannot reach is left out. minDCF is no percentage, "
        f"and assumes that {prior} of trials are genuine."
    )
    return Table("Operating points", by_system(board, rates), [note])


def thresholds(board: Board) -> Table:
    """A row for each system and point, where the user has named the points."""
    targets, rows = board.entries[0].assessment.points.fmr, []
    for entry in board.entries if targets else ():
        found = entry.figures["all"]
        for point, own in points_in(targets).items():
            cells = {title: cell_of(name, found.get(name)) for title, name in own.items()}
            rows.append({"System": Cell(marked(entry), entry=entry), "At": Cell(point)} | cells)
    return Table("Thresholds", rows, [THRESHOLDS_NOTE])


def at_dev_thresholds(board: Board) -> Table:
    def rates(entry: Entry) -> dict[str, Cell]:
        found = entry.figures["all"]
        names = [n for n in in_order(found) if "_at_dev_" in n and not n.startswith("threshold")]
        return {title_of(name): percent(found[name]) for name in names}

    note = (
        "The rates that the test trials reach at thresholds from the dev trials. HTER is the mean "
        "of the first two."
    )
    return Table("At the dev thresholds", by_system(board, rates), [note])


def choices(board: Board) -> Table:
    rows = [
        {
            "System": Cell(marked(entry), entry=entry),
            "Setting": Cell(name),
            "Chosen in each split": Cell(", ".join(map(str, values))),
        }
        for entry in board.entries
        for name, values in entry.result.record.chosen.items()
    ]
    return Table("Choices", rows)


def points_in(targets: Sequence[float]) -> dict[str, dict[str, str]]:
    """For the EER and each target, the name of the figure in each column."""
    endings = {"EER": "eer"} | {f"{as_percent(t)} FMR": f"fmr_{Decimal(str(t)):f}" for t in targets}
    return {
        point: {title: f"{title.lower()}_at_{ending}" for title in ("FNMR", "TAR", "Threshold")}
        for point, ending in endings.items()
    }


def occlusion(board: Board) -> Table:
    def loss(entry: Entry) -> dict[str, Cell]:
        if entry.clean is None or board.protocol.degradation:
            return {}
        clean, masked = (each.figures["all"]["eer"] for each in (entry.clean, entry))
        return {
            "Clean EER": percent(clean),
            "Rise in EER": percent(difference(masked, clean)),
            "Clean FNMR": percent(entry.clean.assessment.rates["all"]["fnmr"]),
            "Masked FNMR": percent(entry.assessment.rates["all"]["fnmr"]),
        }

    target = board.entries[0].assessment.fmr_target
    note = f"Both FNMRs are at the threshold that gives the clean run an FMR of {target:.0%}."
    return Table("Loss to occlusion", by_system(board, loss), [note])


def cost(board: Board) -> Table:
    def costs(entry: Entry) -> dict[str, Cell]:
        record = entry.result.record
        if record.cost is None:
            return {"Outside training data": Cell(entry.training_data)}
        return {
            "Template (ms)": _amount(1e3 * record.cost.template_seconds),
            "Comparison (ms)": _amount(1e3 * record.cost.comparison_seconds),
            "Template (kB)": _amount(record.cost.template_bytes / 1e3),
            "CPU": Cell(str(record.hardware.get("cpu", "unknown"))),
            "Outside training data": Cell(entry.training_data),
        }

    note = "Times are for one core, without the cache, and leave out cropping and fitting."
    return Table("Cost and training data", by_system(board, costs), [note])


def all_figures(entry: Entry) -> Table:
    rows = [
        {"Figure": Cell(title_of(name))}
        | {c: cell_of(name, found.get(name)) for c, found in entry.figures.items()}
        for name in in_order(entry.figures["all"])
    ]
    prior = as_percent(entry.assessment.points.prior)
    return Table("Figures", rows, [f"Rates are in percent. minDCF assumes {prior} genuine trials."])


def by_system(board: Board, cells: Callable[[Entry], dict[str, Cell]]) -> list[dict[str, Cell]]:
    """No rows, if no system has anything to show."""
    rows = [{"System": Cell(marked(entry), entry=entry)} | cells(entry) for entry in board.entries]
    return rows if any(len(row) > 1 for row in rows) else []


def marked(entry: Entry) -> str:
    """Its label, with the marks that the ranking's notes explain."""
    marks = {
        "*": entry.is_distrusted,
        "†": entry.result.record.overlapping_training,
        "‡": entry.copy_of,
        "§": entry.is_swept,
    }
    return " ".join([entry.label, *(mark for mark, applies in marks.items() if applies)])


def _amount(value: float) -> Cell:
    return Cell(
        f"{value:,.0f}" if value >= 100 else f"{float(f'{value:.2g}'):f}".rstrip("0").rstrip("."),
        value=value,
    )
