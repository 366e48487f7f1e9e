"""Tables as Markdown, LaTeX and CSV. Whatever a name holds, it stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterable

from biobench import printable, spreadsheet_text
from biobench_leaderboard.cells import Cell, Table, explained
from biobench_leaderboard.marks import MARKS
from biobench_leaderboard.terms import Glossary

_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{character: f"{{{character}}}" for character in "[]*"},  # after \\ they would be options
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "–": "--",
        "−": "$-$",
        "†": r"\dag{}",
        "‡": r"\ddag{}",
        "§": r"\S{}",
        "σ": r"$\sigma$",
        "↑": r"$\uparrow$",
        "↓": r"$\downarrow$",
        "×": r"$\times$",
        "°": r"\textdegree{}",
        '"': "''",
    }
)


def markdown(tables: Iterable[Table]) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$!#])", r"\\\1", printable(text))

    parts = []
    for table in explained(tables, Glossary()):
        rule = ["--:" if table.is_numeric(heading) else "---" for heading in table.headings]
        heading, *rows = _grid(table, escape, "**{}**", "<u>{}</u>")
        lines = [f"| {' | '.join(row)} |" for row in (heading, rule, *rows)]
        parts += [f"### {escape(table.title)}", "\n".join(lines), *map(escape, table.notes)]
    return "\n\n".join(parts)


def latex(tables: Iterable[Table]) -> str:
    """A table that is wider than the text is scaled down, and its notes stand below it."""

    def escape(text: str) -> str:
        return re.sub(r'(?<!\S)"', "``", printable(text)).translate(_LATEX)

    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    for table in explained(tables, Glossary()):
        columns = "".join("r" if table.is_numeric(heading) else "l" for heading in table.headings)
        grid = _grid(table, escape, r"\textbf{{{}}}", r"\underline{{{}}}")
        heading, *rows = (" & ".join(row) + r" \\" for row in grid)
        lines += [
            r"\begin{table*}",
            r"\centering\footnotesize",
            rf"\caption{{{escape(table.title)}}}",
        ]
        lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", heading, r"\midrule", *rows]
        lines += [r"\bottomrule", r"\end{tabular}}", r"\par\smallskip\raggedright\scriptsize"]
        lines += [*map(escape, table.notes), r"\end{table*}", ""]
    return "\n".join(lines)


def as_csv(table: Table) -> str:
    """With the digits shown. Marks and the ends of intervals get columns of their own."""
    columns = []
    for heading, cells in zip(table.headings, zip(*table.cells(), strict=True), strict=True):
        if not table.is_numeric(heading):
            columns.append([heading, *(cell.text for cell in cells)])
            continue
        values, *others = zip(*map(_parts, cells), strict=True)
        columns.append([table.shown(heading), *values])
        for part, texts in zip(("low", "high", "marks"), others, strict=True):
            columns += [[f"{heading}, {part}", *texts]] * any(texts)
    text = io.StringIO()
    rows = ([_cell_text(cell) for cell in row] for row in zip(*columns, strict=True))
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _parts(cell: Cell) -> list[str]:
    """A figure, the ends of its interval, and its marks."""
    words = {"–": "", "best": "0"}.get(cell.text, cell.text).split(" ")
    value = " ".join(word for word in words if word not in MARKS)
    ends = re.split(" to |–", cell.interval) if cell.interval else ["", ""]
    numbers = [text.replace("−", "-").replace(",", "") for text in (value, *ends)]
    return [*numbers, " ".join(word for word in words if word in MARKS)]


def _cell_text(text: str) -> str:
    return text if re.fullmatch(r"[+-]?[\d.]+", text) else spreadsheet_text(printable(text))


def _grid(table: Table, escape: Callable[[str], str], best: str, tied: str) -> list[list[str]]:
    def text(cell: Cell) -> str:
        form = best if cell.is_best else tied if cell.is_tied else "{}"
        return form.format(escape(cell.text)) + f" ({escape(cell.interval)})" * bool(cell.interval)

    headings = [escape(table.shown(heading)) for heading in table.headings]
    return [headings, *([*map(text, row)] for row in table.cells())]
