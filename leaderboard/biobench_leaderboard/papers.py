"""Tables as Markdown and LaTeX. Whatever a name holds, it stays text."""

import re
from collections.abc import Callable, Iterable, Iterator

from biobench import printable
from biobench_leaderboard import degradations, group_tables, tables
from biobench_leaderboard.boards import Board
from biobench_leaderboard.tables import Table

_LATEX = {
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
}


def markdown(boards: Iterable[Board]) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$!#])", r"\\\1", printable(text))

    parts = []
    for title, table in _titled(boards):
        rule = ["--:" if table.is_numeric(heading) else "---" for heading in table.headings]
        heading, *rows = _grid(table, escape)
        lines = [f"| {' | '.join(row)} |" for row in (heading, rule, *rows)]
        parts += [f"### {escape(title)}", "\n".join(lines), *map(escape, table.notes)]
    return "\n\n".join(parts)


def latex(boards: Iterable[Board]) -> str:
    def escape(text: str) -> str:
        return printable(text).translate(str.maketrans(_LATEX))

    lines = [r"% Needs \usepackage{booktabs}"]
    for title, table in _titled(boards):
        columns = "".join("r" if table.is_numeric(heading) else "l" for heading in table.headings)
        heading, *rows = (" & ".join(row) + r" \\" for row in _grid(table, escape))
        caption = escape(" ".join([f"{title}.", *table.notes]))
        lines += [r"\begin{table*}", r"\centering\footnotesize", rf"\caption{{{caption}}}"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", heading, r"\midrule", *rows]
        lines += [r"\bottomrule", r"\end{tabular}", r"\end{table*}", ""]
    return "\n".join(lines)


def _titled(boards: Iterable[Board]) -> Iterator[tuple[str, Table]]:
    for board in boards:
        copy = " (not the published set)" * (board.protocol.as_published is False)
        every = [
            *(
                make(board)
                for make in (tables.ranking, tables.conditions, tables.at_dev_thresholds)
            ),
            *(make(board) for make in (tables.choices, tables.occlusion, tables.thresholds)),
            *degradations.tables_of(board),
            *(group_tables.groups(entry, is_named=True) for entry in board.entries),
            group_tables.disparities(board),
        ]
        yield from ((f"{board.protocol.title}{copy}: {t.title}", t) for t in every if t.rows)


def _grid(table: Table, escape: Callable[[str], str]) -> list[list[str]]:
    rows = [[c.text + f" ({c.interval})" * bool(c.interval) for c in row] for row in table.cells()]
    return [[escape(text) for text in row] for row in (table.headings, *rows)]
