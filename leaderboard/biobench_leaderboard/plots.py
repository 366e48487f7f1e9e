"""The plots, for the site and for papers. Lines differ in dashes as well as in colour."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter
from scipy.special import ndtri

from biobench import Array, Estimate, printable, slug, writing
from biobench_leaderboard.boards import Board, board_names
from biobench_leaderboard.degradations import Series, name_of, series_of
from biobench_leaderboard.entries import Curves, Entry
from biobench_leaderboard.marks import MARKS, marked
from biobench_leaderboard.names import is_higher_better, title_of
from biobench_leaderboard.styles import MOST_LINES, colour_of, dashes_of

_MOST_SWEEPS = 8
_INK = "#1b1f24"  # the site swaps it for the colour of its text
_MARKERS = "osD^vPX"
_TICKS = (1e-7, 1e-6, 1e-5, 1e-4, 0.001, 0.01, 0.1, 1, 5, 20, 50, 80, 95)  # in percent
_STYLE: Any = {
    **dict.fromkeys(["text.color", "axes.edgecolor", "axes.labelcolor"], _INK),
    **dict.fromkeys(["xtick.color", "ytick.color", "grid.color"], _INK),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon"], False),
    "axes.grid": True,
    "grid.alpha": 0.12,
    "font.size": 10.5,
    "legend.handlelength": 3,
    "text.parse_math": False,
    "savefig.transparent": True,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
}


@dataclass(frozen=True)
class Plot:
    title: str
    figure: Figure

    def svg(self) -> str:
        """For use inside a page, where it follows light and dark mode."""
        text = io.StringIO()
        with matplotlib.rc_context(_STYLE | {"svg.hashsalt": self.title}):
            self.figure.savefig(
                text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
            )
        svg = text.getvalue().replace(_INK, "currentColor")
        return re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])

    def save(self, folder: Path, prefix: str) -> list[Path]:
        folder.mkdir(parents=True, exist_ok=True)
        paths = [folder / f"{prefix}-{slug(self.title)}.{kind}" for kind in ("pdf", "svg")]
        with matplotlib.rc_context(_STYLE), writing(folder):
            for path in paths:
                self.figure.savefig(path)
        return paths


@dataclass(frozen=True)
class Line:
    name: str
    style: int
    curves: Curves


def curve_plots(lines: Sequence[Line]) -> list[Plot]:
    shown = lines[:MOST_LINES]
    with matplotlib.rc_context(_STYLE):
        return [_det(shown), _roc(shown), *_cmc(shown), _distributions(shown)]


def board_plots(board: Board) -> list[Plot]:
    with matplotlib.rc_context(_STYLE):
        others = [*_cost(board), *_sweeps(board)]
    *curves, scores = curve_plots([Line(marked(e), e.style, e.curves) for e in board.entries])
    return [*curves, *others, scores, *degradation_plots(board)]


def degradation_plots(board: Board) -> list[Plot]:
    with matplotlib.rc_context(_STYLE):
        return [_under(board, s, name) for s in series_of(board) for name in ("eer", "fnmr")]


def save_plots(boards: Sequence[Board], folder: Path) -> None:
    for board, name in zip(boards, board_names(boards), strict=True):
        for plot in board_plots(board):
            plot.save(folder, name)


def _under(board: Board, series: Series, figure: str) -> Plot:
    """Severities are evenly spaced, and systems a little apart, so that their intervals show."""
    lines = series.lines[:MOST_LINES]
    up = "EER (%)" if figure == "eer" else "FNMR at the clean threshold (%)"
    axes = _axes(
        _short(series.name) + f": {_short(series.unit)}" * bool(series.unit), up, len(lines)
    )
    for at, (clean, points) in enumerate(lines):
        own = [name for name in series.severities if name in points]
        found = [points[name].assessment for name in own]
        rates = [(each.figures["all"] | each.rates["all"])[figure] for each in found]
        x = [series.severities.index(name) + 0.045 * (at - (len(lines) - 1) / 2) for name in own]
        _with_intervals(axes, x, rates, clean.style)
    axes.set_xticks(range(len(series.severities)), [_short(name) for name in series.severities])
    axes.set_ylim(bottom=-0.03 * axes.dataLim.ymax)
    title = f"{figure.upper()} under {series.name}"
    return _finished(title, axes, [name_of(clean, points.values()) for clean, points in lines])


def _roc(lines: Sequence[Line]) -> Plot:
    axes = _axes("False match rate (%)", "True accept rate (%)", len(lines))
    least = _least([line.curves.fmr for line in lines])
    for line in lines:
        fmr = np.maximum(line.curves.fmr, least / 10)
        axes.plot(100 * fmr, 100 - 100 * line.curves.fnmr, **_line(line.style))
    shown = np.concatenate([line.curves.fnmr[line.curves.fmr >= least] for line in lines])
    worst = 100 * max(shown.max(initial=0), 0.01)
    axes.set(xscale="log", xlim=(100 * least, 100), ylim=(100 - 1.05 * worst, 100 + 0.02 * worst))
    _label_plainly(axes)
    return _finished("ROC", axes, [line.name for line in lines])


def _det(lines: Sequence[Line]) -> Plot:
    axes = _axes("False match rate (%)", "False non-match rate (%)", len(lines))
    for line in lines:
        rates = line.curves.fmr, line.curves.fnmr
        axes.plot(*(ndtri(own.clip(1e-12, 1 - 1e-12)) for own in rates), **_line(line.style))
    sides = (axes.xaxis, axes.set_xlim, "fmr"), (axes.yaxis, axes.set_ylim, "fnmr")
    for axis, limit, name in sides:
        least = 0.7 * _least([getattr(line.curves, name) for line in lines])
        ticks = [t for t in _TICKS if t >= 100 * least][:: 1 if least > 1e-5 else 2]
        axis.set_ticks(ndtri(np.array(ticks) / 100), [f"{tick:g}" for tick in ticks])
        limit(ndtri(least), ndtri(0.97))
    return _finished("DET", axes, [line.name for line in lines])


def _least(rates: Sequence[Array]) -> float:
    """Where an axis starts: at the lowest rate above 0."""
    every = np.concatenate(rates)
    return float(np.clip(every[every > 0].min(initial=1), 1e-9, 0.05))


def _label_plainly(axes: Axes) -> None:
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def _cmc(lines: Sequence[Line]) -> Iterator[Plot]:
    if ranked := [(line, line.curves.cmc[:50]) for line in lines if line.curves.cmc is not None]:
        axes = _axes("Rank", "Probes found (%)", len(ranked))
        for line, found in ranked:
            axes.plot(np.arange(1, len(found) + 1), 100 * np.array(found), **_line(line.style))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlim(left=1)
        yield _finished("CMC", axes, [line.name for line, _ in ranked])


def _distributions(lines: Sequence[Line]) -> Plot:
    figure = Figure((4.2, 0.7 + 0.85 * len(lines)), layout="constrained")
    for index, line in enumerate(lines):
        axes, curve, colour = (
            figure.add_subplot(len(lines), 1, index + 1),
            line.curves,
            colour_of(line.style),
        )
        kinds = [
            axes.stairs(
                curve.impostor / (curve.impostor.max() or 1),
                curve.bins,
                color=_INK,
                fill=True,
                alpha=0.25,
            ),
            axes.stairs(
                curve.genuine / (curve.genuine.max() or 1),
                curve.bins,
                color=colour,
                linewidth=1.6,
            ),
        ]
        axes.set_title(_short(line.name), loc="left", fontsize=9.5, pad=2)
        axes.set_yticks([])
        axes.spines["left"].set_visible(False)
    legend = figure.legend(kinds, ["two people", "one person"], loc="outside lower center", ncols=2)
    legend.get_lines()[0].set_color(_INK)
    return Plot("Score distributions", figure)


def unbeaten(board: Board) -> list[Entry]:
    """The ranked systems that no other beats in both time and the headline, the quickest first."""
    sign, found, best = 1 if is_higher_better(board.headline) else -1, [], -np.inf

    def merit(entry: Entry) -> float:
        return sign * entry.figures["all"][board.headline].value

    for entry in sorted(
        (e for e in board.ranked if e.seconds), key=lambda e: (e.seconds, -merit(e))
    ):
        if merit(entry) > best:
            found.append(entry)
            best = merit(entry)
    return found


def _cost(board: Board) -> Iterator[Plot]:
    def points(entries: Sequence[Entry]) -> tuple[list[float], list[float]]:
        values = [100 * entry.figures["all"][board.headline].value for entry in entries]
        return [1e3 * entry.seconds for entry in entries], values

    if not (front := unbeaten(board)):
        return
    timed, title = [entry for entry in board.ranked if entry.seconds], title_of(board.headline)
    named = timed if len(timed) <= MOST_LINES else front[-MOST_LINES:]
    others = [entry for entry in timed if entry not in named]
    axes = _axes("One template and one comparison (ms)", f"{title} (%)", len(named) + 2)
    for entry in named:
        figures = [entry.figures["all"][board.headline]]
        _with_intervals(axes, [1e3 * entry.seconds], figures, entry.style, linestyle="")
    ringed: Any = {"marker": "o", "markersize": 12, "fillstyle": "none", "markeredgewidth": 0.8}
    axes.step(*points(front), where="post", color=_INK, linewidth=0.8, zorder=1, **ringed)
    names = [*map(marked, named), "no system beats these in both"]
    if others:
        axes.plot(*points(others), "o", color=_INK, alpha=0.35, markersize=4, zorder=1)
        names.append("the others")
    low, high = axes.dataLim.intervalx
    axes.set(xscale="log", xlim=(low / 3.5, high * 3.5))
    _label_plainly(axes)
    yield _finished(f"{title} against cost", axes, names)


def _sweeps(board: Board) -> Iterator[Plot]:
    """One for each parameter that takes three values or more while all the others stay."""
    records = [entry.result.record for entry in board.entries]
    swept = sorted({name.rpartition(".")[2] for record in records for name in record.settings})
    for parameter in swept[:_MOST_SWEEPS]:
        series: dict[tuple[str, str], dict[float, Entry]] = defaultdict(dict)
        for entry, record in zip(board.entries, records, strict=True):
            own = {k: v for k, v in record.parameters.items() if k.endswith(f".{parameter}")}
            rest = [
                f"{k}={v}" for k, v in record.settings.items() if not k.endswith(f".{parameter}")
            ]
            for name, value in own.items():
                if isinstance(value, int | float):
                    series[" ".join([record.title or record.system, *rest]), name][value] = entry
        lines = {
            name: dict(sorted(points.items()))
            for (name, _), points in series.items()
            if len(points) > 2
        }
        if lines := dict(list(lines.items())[:MOST_LINES]):
            axes = _axes(_short(parameter), f"{title_of(board.headline)} (%)", len(lines))
            for points in lines.values():
                plainest = min(points.values(), key=lambda entry: len(entry.label))
                found = [entry.figures["all"][board.headline] for entry in points.values()]
                _with_intervals(axes, list(points), found, plainest.style)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            yield _finished(f"Sweep of {_short(parameter)}", axes, list(lines))


def _with_intervals(
    axes: Axes, x: Sequence[float], found: Sequence[Estimate], style: int, **changes: Any
) -> None:
    value, low, high = 100 * np.array([(each.value, each.low, each.high) for each in found]).T
    axes.vlines(x, low, high, color=colour_of(style), alpha=0.55)
    axes.plot(x, value, marker=_MARKERS[style % len(_MARKERS)], **_line(style) | changes)


def _axes(across: str, up: str, lines: int) -> Axes:
    axes = Figure((4.2, 3.3 + 0.23 * lines), layout="constrained").add_subplot()
    axes.set(xlabel=across, ylabel=up)
    return axes


def _line(style: int) -> dict[str, Any]:
    return {"color": colour_of(style), "linestyle": (0, dashes_of(style)), "linewidth": 1.7}


def _finished(title: str, axes: Axes, names: Sequence[str]) -> Plot:
    figure = axes.get_figure(root=True)
    assert figure is not None
    is_marked = any(name.rpartition(" ")[2] in MARKS for name in names)
    figure.legend(
        axes.lines,
        [_short(name) for name in names],
        loc="outside lower left",
        title="For marks, see the tables' notes" if is_marked else None,
        title_fontsize="small",
        alignment="left",
    )
    return Plot(title, figure)


def _short(name: str) -> str:
    text = printable(name)
    return text if len(text) <= 40 else f"{text[:19]}…{text[-20:]}"
