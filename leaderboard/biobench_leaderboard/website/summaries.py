"""What a page says first: of a protocol's trials, or of a system's results."""

from collections.abc import Sequence
from dataclasses import replace

from biobench_leaderboard.boards import Board, unmasked_identity
from biobench_leaderboard.cells import Cell, Table, cell_of, percent
from biobench_leaderboard.entries import Entry
from biobench_leaderboard.marks import checked_notes, marks, trust_notes
from biobench_leaderboard.names import title_of
from biobench_leaderboard.overview import board_titles
from biobench_leaderboard.tables import place_cell
from biobench_leaderboard.terms import Measure, measure_of

PLOTS = {
    "DET": "Detection error trade-off: both error rates at each threshold. Lower is better.",
    "ROC": "Receiver operating characteristic: true accepts at each threshold. Higher is better.",
    "CMC": "Cumulative match characteristic: how often the right person is found by each rank.",
    "Score distributions": "Each is scaled to its own peak. Less overlap is better.",
}
_CROPS = {
    "none": "Systems get the images as they are.",
    "landmarks": "Each face is cut out tightly, so that hair and backdrop tell nothing.",
    "aligned": "Each face is found, and aligned to 112×112 pixels by its eyes, nose and mouth.",
    "viola-jones": "Each face is cut out by the box of a Viola–Jones detector.",
}


def trials_of(board: Board) -> list[str]:
    """In sentences."""
    protocol, entry = board.protocol, board.entries[0]
    pooled = entry.result.record.metrics["all"]
    sentences = [
        f"A trial compares a reference with a probe. {pooled.n_genuine:,} trials are genuine, with "
        f"one person on both sides, and {pooled.n_impostor:,} are impostor trials, of two people."
    ]
    if candidates := entry.assessment.candidates:
        sentences.append(f"Each probe meets a gallery of {candidates:,} references.")
    if folds := len(entry.fold_accuracies):
        sentences.append(
            f"They come in {folds} parts, called folds. Each is tested after the others have "
            "trained whatever has to be trained."
        )
    if protocol.dev_sha256:
        sentences.append("Further trials, called dev, set the thresholds and are not reported.")
    crop = str(protocol.preparation.get("crop"))
    sentences.append(_CROPS.get(crop, f"Faces are cut out by {crop}."))
    if protocol.degradation:
        sentences.append(f"The probes are degraded by {protocol.degradation.condition}.")
    return sentences


def twins_of(board: Board, boards: Sequence[Board]) -> list[Board]:
    """Those with the same trials, and other masks or none."""
    own = unmasked_identity(board.protocol), board.protocol.degradation
    alike = [b for b in boards if (unmasked_identity(b.protocol), b.protocol.degradation) == own]
    return [other for other in alike if other.protocol.preparation != board.protocol.preparation]


def results_of(results: Sequence[tuple[Board, Entry]]) -> Table:
    rows = []
    for (board, entry), title in zip(results, board_titles([b for b, _ in results]), strict=True):
        name, standing = title_of(board.headline), entry.standing
        figure = cell_of(board.headline, entry.figures["all"][board.headline])
        row = {
            "Protocol": Cell(" ".join([title, *marks(entry)]), entry=entry),
            "Value": replace(figure, is_best=bool(standing and standing.place == 1)),
            "Figure": Cell((measure_of(name) or Measure()).after(name)),
            "Place": place_cell(entry),
            "Out of": Cell(str(len(board.ranked)), value=len(board.ranked)),
            "Difference from best": percent(standing.from_best if standing else None),
        }
        if entry is board.entries[0] and standing:
            row["Difference from best"] = Cell("best", value=0)
        rows.append(row | ({"Checked": Cell(entry.checked)} if entry.checked else {}))
    notes = [
        "With 95% intervals.",
        *trust_notes([entry for _, entry in results]),
        *checked_notes(rows),
    ]
    return Table("All its results", rows, notes, {"Difference from best": Measure("points")})
