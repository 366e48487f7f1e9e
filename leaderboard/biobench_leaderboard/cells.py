"""A table, in a form that the terminal, the site and the papers' formats share."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from biobench import Difference, Estimate
from biobench_leaderboard.boards import Board
from biobench_leaderboard.entries import Entry
from biobench_leaderboard.terms import Glossary, Measure, measure_of

FINE_TRIALS = 5000  # from which a second decimal means something


@dataclass(frozen=True)
class Cell:
    text: str
    interval: str = ""
    value: float | None = None  # to sort by; None for a name
    entry: Entry | None = None  # that it names, or whose figure it is
    is_best: bool = False
    is_tied: bool = False  # with the best

    @property
    def whole(self) -> str:
        return f"{self.text} ({self.interval})" if self.interval else self.text


@dataclass(frozen=True)
class Table:
    title: str
    rows: list[dict[str, Cell]]
    notes: list[str] = field(default_factory=list)
    measures: dict[str, Measure] = field(default_factory=dict)  # where a heading does not tell
    boards: dict[str, Board] = field(default_factory=dict)  # of the columns that are a board's

    @cached_property
    def headings(self) -> list[str]:
        return list(dict.fromkeys(heading for row in self.rows for heading in row))

    def cells(self) -> list[list[Cell]]:
        headings = self.headings
        return [[row.get(heading, Cell("–")) for heading in headings] for row in self.rows]

    def measure(self, heading: str) -> Measure:
        return self.measures.get(heading) or measure_of(heading) or Measure()

    def shown(self, heading: str) -> str:
        """With its unit, and which way is better."""
        return self.measure(heading).after(heading)

    @property
    def words(self) -> list[str]:
        """Where terms may stand. In some tables each row is a figure."""
        figures = [row["Figure"].text for row in self.rows if "Figure" in row]
        return [self.title, *map(self.shown, self.headings), *figures, *self.notes]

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
        digits = 2 if figure.trials >= FINE_TRIALS else digits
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
    written = threshold_text if name.startswith("threshold") else "{:.3f}".format
    between = " to " if low < 0 else "–"
    interval = "" if math.isnan(low) else f"{written(low)}{between}{written(high)}"
    return Cell(written(value), interval, value)


def threshold_text(value: float) -> str:
    """One that just refuses a common score, such as 5 inliers, must not read as that score."""
    below = math.nextafter(value, -math.inf)
    is_just_above = math.isfinite(value) and float(f"{below:.4g}") == below and value != 0
    return f">{below:.4g}" if is_just_above else f"{value:.4g}"


def amount(value: float) -> Cell:
    return Cell(
        f"{value:,.0f}" if value >= 100 else f"{float(f'{value:.2g}'):f}".rstrip("0").rstrip("."),
        value=value,
    )


def explained(tables: Iterable[Table], glossary: Glossary) -> Iterator[Table]:
    """Those that have rows, each with a note on the terms that it is the first to use."""
    for table in (table for table in tables if table.rows):
        terms = [f"{term}: {meaning}." for term, meaning in glossary.new_in(table.words).items()]
        yield replace(table, notes=[*table.notes, *[" ".join(terms)] * bool(terms)])
