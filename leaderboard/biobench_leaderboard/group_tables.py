"""The tables of error rates by group."""

from biobench import FEWEST_SUBJECTS, Disparity
from biobench_leaderboard.boards import Board
from biobench_leaderboard.cells import Cell, Table, percent, threshold_text
from biobench_leaderboard.entries import Entry
from biobench_leaderboard.marks import marked
from biobench_leaderboard.names import title_of
from biobench_leaderboard.tables import by_system
from biobench_leaderboard.terms import Measure


def groups(entry: Entry, is_named: bool = False) -> Table:
    found, protocol = entry.assessment, entry.result.record.protocol
    titles = {"eer": "Pooled EER"} if protocol.has_folds else {}
    rows = [
        {
            "Group": Cell(f"{group.attribute}: {group.name}"),
            "Subjects": Cell(f"{group.subjects:,}", value=group.subjects),
            "Genuine": Cell(f"{group.genuine:,}", value=group.genuine),
            "Impostor": Cell(f"{group.impostors:,}", value=group.impostors),
        }
        | {titles.get(name) or title_of(name): percent(own) for name, own in group.figures.items()}
        for group in found.groups
    ]
    source = "dev trials'" if protocol.dev_sha256 else "overall"
    notes = [
        f"FNMR and FMR are at one fixed threshold, {threshold_text(found.threshold)}, "
        f"which keeps the {source} FMR within {found.fmr_target:.0%}. "
        "A group has the trials among its members. "
        f"A rate that rests on fewer than {FEWEST_SUBJECTS} subjects has no interval."
    ]
    if protocol.sample_groups:
        notes.append(
            f"For {' and '.join(protocol.sample_groups)}, a trial counts by its probe's value."
        )
    return Table("Errors by group" + f", for {marked(entry)}" * is_named, rows, notes)


def disparities(board: Board) -> Table:
    def ratios(entry: Entry) -> dict[str, Cell]:
        return {name: _ratio(own) for name, own in entry.assessment.disparities.items()}

    note = (
        "Among the groups whose FMR has an interval. The ratio's 95% interval allows "
        "for the worst being picked from several. 1 would be no more than among all subjects."
    )
    measures = dict.fromkeys(board.protocol.groups | board.protocol.sample_groups, Measure("×", -1))
    title = "The worst group's FMR over the overall FMR"
    return Table(title, by_system(board, ratios), [note], measures)


def _ratio(found: Disparity) -> Cell:
    text = f"{found.worst}: {found.value:.1f}" if found.value else "0.0"
    return Cell(text, f"{found.low:.1f}–{found.high:.1f}", found.value)
