"""The tables of error rates by group."""

from biobench import FEWEST_SUBJECTS, Disparity
from biobench_leaderboard.boards import Board
from biobench_leaderboard.entries import Entry
from biobench_leaderboard.names import title_of
from biobench_leaderboard.tables import Cell, Table, by_system, marked, percent


def groups(entry: Entry, is_named: bool = False) -> Table:
    found = entry.assessment
    rows = [
        {
            "Group": Cell(f"{group.attribute}: {group.name}"),
            "Subjects": Cell(f"{group.subjects:,}", value=group.subjects),
        }
        | {title_of(name): percent(figure) for name, figure in group.figures.items()}
        for group in found.groups
    ]
    protocol = entry.result.record.protocol
    source = "dev trials'" if protocol.dev_sha256 else "overall"
    notes = [
        f"Percent. FNMR and FMR are at one threshold, {found.threshold:.4g}, which keeps the "
        f"{source} FMR within {found.fmr_target:.0%}. A group has the trials among its members. "
        f"Small groups say little; one of under {FEWEST_SUBJECTS} subjects has no interval."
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
        f"Among the groups of at least {FEWEST_SUBJECTS} subjects, with a 95% interval that allows "
        "for the worst being picked from several. 1 would be no more than among all subjects."
    )
    return Table("The worst group's FMR over the overall FMR", by_system(board, ratios), [note])


def _ratio(found: Disparity) -> Cell:
    text = f"{found.worst}: {found.value:.1f}" if found.value else "0.0"
    return Cell(text, f"{found.low:.1f}–{found.high:.1f}", found.value)
