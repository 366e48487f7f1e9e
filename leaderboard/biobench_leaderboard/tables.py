"""The tables of one board."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal

from biobench import FEWEST_SUBJECTS, Difference, difference
from biobench_leaderboard.boards import Board
from biobench_leaderboard.cells import FINE_TRIALS, Cell, Table, amount, cell_of, percent
from biobench_leaderboard.entries import Entry
from biobench_leaderboard.marks import checked_notes, marked, trust_notes
from biobench_leaderboard.names import as_percent, in_order, is_higher_better, title_of
from biobench_leaderboard.terms import Measure, measure_of

THRESHOLDS_NOTE = (
    "Of all trials pooled. A trial at the threshold is accepted. A dash marks a target for "
    "which there are too few impostor trials."
)
TOO_FEW_NOTE = f"With fewer than {FEWEST_SUBJECTS} subjects, no interval or test can be trusted."
OTHER_COLUMNS = ("difference", "tied", "fold_sd", "time", "checked")  # of a ranking, beside figures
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


def ranking(board: Board, columns: Sequence[str] = ()) -> Table:
    """`columns` names figures, or any of `OTHER_COLUMNS`."""
    usual = [board.headline, "difference", "tied", *_MAIN, "fold_sd", "time", "checked"]
    rows = [
        {"Place": place_cell(entry), "System": Cell(marked(entry), entry=entry)}
        | dict(filter(None, (_column(board, entry, name) for name in columns or usual)))
        for entry in board.entries
    ]
    first, resampled = board.entries[0], "subjects"
    if not first.assessment.has_subjects:
        resampled = (
            "groups of samples that genuine trials link, as the subjects are unknown. One subject "
            "may be in several groups, so the intervals may be too narrow"
        )
    how = f"With 95% intervals from resampling {resampled}."
    if not first.figures["all"][board.headline].has_interval:
        how = TOO_FEW_NOTE
    notes = [f"Ordered by {_headline(board)}. {how}"]
    if "eer_pooled" in first.figures["all"]:
        notes[0] += " Accuracy, AUC and EER are means over the folds."
    if any("Rank 1" in row for row in rows) and (candidates := first.assessment.candidates):
        notes[0] += f" Rank 1 is among {candidates:,} candidates."
    if exact := [fmr for entry in board.entries if (fmr := entry.assessment.exact_fmr) is not None]:
        notes.append(
            f"Stored as summaries. Figures at an FMR of up to {100 * min(exact):.2g}% are exact, "
            "and at higher ones they rest on a histogram."
        )
    notes += [*trust_notes(board.entries), *checked_notes(rows)]
    if unknown := [entry.name for entry in board.entries if "unknown" in entry.training_data]:
        notes.append(f"Training data unknown: {', '.join(unknown)}.")
    measures = {
        _difference_heading(board): Measure(
            "points", 1 if is_higher_better(board.headline) else -1
        ),
        "Time": Measure("ms", -1),
    }
    table = Table("Ranking", rows, [*notes, *filter(None, [board.protocol.caveat])], measures)
    return _with_the_best_marked(table, board)


def place_cell(entry: Entry) -> Cell:
    if not (own := entry.standing):
        return Cell("–")
    return Cell(str(own.place), f"{own.low}–{own.high}" * (own.low < own.high), own.place)


def _column(board: Board, entry: Entry, name: str) -> tuple[str, Cell] | None:
    pooled, standing, cost = entry.figures["all"], entry.standing, entry.seconds
    digits = 2 if pooled[board.headline].trials >= FINE_TRIALS else 1
    if name in pooled:
        return title_of(name), cell_of(name, pooled[name])
    if name == "difference" and standing and len(board.ranked) > 1:
        is_best = entry is board.entries[0]
        return _difference_heading(board), Cell("best", value=0) if is_best else percent(
            standing.from_best, digits
        )
    if name == "tied" and standing and len(board.ranked) > 1:
        return "Tied with best", Cell("yes" if standing.tied_with_best else "no")
    if name == "fold_sd" and len(entry.fold_accuracies) > 1:
        return "Fold SD", percent(statistics.stdev(entry.fold_accuracies), digits)
    if name == "time" and cost:
        return "Time", amount(1e3 * cost)
    return ("Checked", Cell(entry.checked)) if name == "checked" and entry.checked else None


def _difference_heading(board: Board) -> str:
    return f"Difference from best {_headline(board)}"


def _headline(board: Board) -> str:
    """As it is written within a sentence."""
    return "accuracy" if board.headline == "accuracy" else title_of(board.headline)


def _with_the_best_marked(table: Table, board: Board) -> Table:
    """In each column of figures, among the rows that are ranked, unless all of them are alike."""
    ranked = table.rows[: len(board.ranked)]
    for heading in (h for h in table.headings if measure_of(h) and h != "Fold SD"):
        cells = [row[heading] for row in ranked if heading in row]
        if len({cell.text for cell in cells}) > 1:
            best = max(cells, key=lambda cell: table.measure(heading).better * (cell.value or 0))
            for row in (row for row in ranked if heading in row and row[heading].text == best.text):
                row[heading] = replace(row[heading], is_best=True)
    return table


def conditions(board: Board) -> Table:
    name = board.headline if board.headline in ("accuracy", "hter") else "eer"

    def figures(entry: Entry) -> dict[str, Cell]:
        return {c: percent(found[name]) for c, found in entry.figures.items() if c != "all"}

    measures = dict.fromkeys(board.protocol.conditions, measure_of(title_of(name)) or Measure())
    return Table(f"{title_of(name)} by condition", by_system(board, figures), [], measures)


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
        "A target is left out where there are too few impostor trials for it. minDCF "
        f"assumes that {prior} of trials are genuine."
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


def rise(entry: Entry, condition: str) -> Difference | None:
    """In EER, over the clean run."""
    if entry.clean is None or condition not in entry.clean.figures:
        return None
    return difference(entry.figures[condition]["eer"], entry.clean.figures[condition]["eer"])


def occlusion(board: Board) -> Table:
    """By condition, as the EER of all trials falls where masks bring the conditions together."""
    headings = {name: name for name in board.protocol.conditions} or {"Rise in EER": "all"}

    def loss(entry: Entry) -> dict[str, Cell]:
        if entry.clean is None or board.protocol.degradation:
            return {}
        return {heading: percent(rise(entry, name)) for heading, name in headings.items()} | {
            "Clean FNMR": percent(entry.clean.assessment.rates["all"]["fnmr"]),
            "Masked FNMR": percent(entry.assessment.rates["all"]["fnmr"]),
        }

    note = (
        "By how much the masks raise the EER of each condition, paired with the same system "
        "without them. Both FNMRs are of all trials, at the threshold that gives the clean run "
        f"an FMR of {board.entries[0].assessment.fmr_target:.0%}."
    )
    measures = dict.fromkeys(headings, Measure("points", -1))
    return Table("Loss to occlusion", by_system(board, loss), [note], measures)


def cost(board: Board) -> Table:
    def costs(entry: Entry) -> dict[str, Cell]:
        record = entry.result.record
        if record.cost is None:
            return {"Outside training data": Cell(entry.training_data)}
        return {
            "Making a template": amount(1e3 * record.cost.template_seconds),
            "One comparison": amount(1e3 * record.cost.comparison_seconds),
            "Template size": amount(record.cost.template_bytes / 1e3),
            "CPU": Cell(
                " and ".join(
                    str(record.hardware[k]) for k in ("cpu", "gpu") if k in record.hardware
                )
                or "unknown"
            ),
            "Outside training data": Cell(entry.training_data),
        }

    note = (
        "A template is what a system keeps of a face. Times are for one core, without the cache, "
        "and leave out cropping and fitting."
    )
    measures = dict.fromkeys(["Making a template", "One comparison"], Measure("ms", -1))
    measures["Template size"] = Measure("kB", -1)
    return Table("Cost and training data", by_system(board, costs), [note], measures)


def all_figures(entry: Entry) -> Table:
    rows = [
        {"Figure": Cell((measure_of(title_of(name)) or Measure()).after(title_of(name)))}
        | {c: cell_of(name, found.get(name)) for c, found in entry.figures.items()}
        for name in in_order(entry.figures["all"])
    ]
    prior = as_percent(entry.assessment.points.prior)
    return Table("Figures", rows, [f"With 95% intervals. minDCF assumes {prior} genuine trials."])


def by_system(board: Board, cells: Callable[[Entry], dict[str, Cell]]) -> list[dict[str, Cell]]:
    """No rows, if no system has anything to show."""
    rows = [{"System": Cell(marked(entry), entry=entry)} | cells(entry) for entry in board.entries]
    return rows if any(len(row) > 1 for row in rows) else []
