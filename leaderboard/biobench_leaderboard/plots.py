"""The plots, for the site and for papers. Lines differ in dashes as well as in colour."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter
from scipy.special import ndtri

from biobench import Estimate, printable, writing
from biobench_leaderboard.boards import Board, board_names
from biobench_leaderboard.degradations import Series, series_of
from biobench_leaderboard.entries import Curves, Entry
from biobench_leaderboard.names import file_name, title_of
from biobench_leaderboard.tables import marked

MOST_LINES = 6
_MOST_SWEEPS = 8
_INK = "#1b1f24"  # the site swaps it for the colour of its text
_COLOURS = ("#1f83c4", "#d55e00", "#009e73", "#cc79a7", "#c99400", "#7f8790")  # after Okabe and Ito
_DASHES = ("-", "--", "-.", ":", (0, (6, 1, 1, 1, 1, 1)), (0, (8, 3)))
_MARKERS = "osD^vP"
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
        paths = [folder / f"{prefix}-{file_name(self.title)}.{kind}" for kind in ("pdf", "svg")]
        with matplotlib.rc_context(_STYLE), writing(folder):
            for path in paths:
                self.figure.savefig(path)
        return paths


def curve_plots(curves: Mapping[str, Curves]) -> list[Plot]:
    shown = dict(list(curves.items())[:MOST_LINES])
    with matplotlib.rc_context(_STYLE):
        return [_det(shown), _roc(shown), *_cmc(shown), _distributions(shown)]


def board_plots(board: Board) -> list[Plot]:
    named = {marked(e): e for e, _ in board.leaders(MOST_LINES)}
    with matplotlib.rc_context(_STYLE):
        others = [*_cost(named, board.headline), *_sweeps(board)]
    *curves, scores = curve_plots({name: entry.curves for name, entry in named.items()})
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
    leaders = [entry for entry, _ in board.leaders(MOST_LINES)]
    has_styles = all(any(clean is leader for leader in leaders) for clean, _ in lines)
    for at, (clean, points) in enumerate(lines):
        own = [name for name in series.severities if name in points]
        found = [points[name].assessment for name in own]
        rates = [(each.figures["all"] | each.rates["all"])[figure] for each in found]
        x = [series.severities.index(name) + 0.045 * (at - (len(lines) - 1) / 2) for name in own]
        style = [leader is clean for leader in leaders].index(True) if has_styles else at
        _with_intervals(axes, x, rates, style)
    axes.set_xticks(range(len(series.severities)), [_short(name) for name in series.severities])
    axes.set_ylim(bottom=-0.03 * axes.dataLim.ymax)
    title = f"{figure.upper()} under {series.name}"
    return _finished(title, axes, [marked(clean) for clean, _ in lines])


def _roc(curves: Mapping[str, Curves]) -> Plot:
    axes = _axes("False match rate (%)", "True match rate (%)", len(curves))
    for index, curve in enumerate(curves.values()):
        axes.plot(100 * curve.fmr, 100 - 100 * curve.fnmr, **_line(index))
    axes.set(xlim=(-1, 100), ylim=(0, 101))
    return _finished("ROC", axes, list(curves))


def _det(curves: Mapping[str, Curves]) -> Plot:
    axes = _axes("False match rate (%)", "False non-match rate (%)", len(curves))
    ticks = np.array([0.01, 0.1, 1, 5, 20, 50, 80, 95])
    for index, curve in enumerate(curves.values()):
        axes.plot(
            *(ndtri(rate.clip(1e-9, 1 - 1e-9)) for rate in (curve.fmr, curve.fnmr)), **_line(index)
        )
    for axis, limit, name in (
        (axes.xaxis, axes.set_xlim, "fmr"),
        (axes.yaxis, axes.set_ylim, "fnmr"),
    ):
        rates = np.concatenate([getattr(curve, name) for curve in curves.values()])
        axis.set_ticks(ndtri(ticks / 100), [f"{tick:g}" for tick in ticks])
        limit(ndtri(0.7 * np.clip(rates[rates > 0].min(initial=1), 1e-4, 0.05)), ndtri(0.97))
    return _finished("DET", axes, list(curves))


def _cmc(curves: Mapping[str, Curves]) -> Iterator[Plot]:
    ranked = {name: curve.cmc[:50] for name, curve in curves.items() if curve.cmc is not None}
    if ranked:
        axes = _axes("Rank", "Probes found (%)", len(ranked))
        for index, found in enumerate(ranked.values()):
            axes.plot(np.arange(1, len(found) + 1), 100 * np.array(found), **_line(index))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlim(left=1)
        yield _finished("CMC", axes, list(ranked))


def _distributions(curves: Mapping[str, Curves]) -> Plot:
    figure = Figure((4.2, 0.7 + 0.85 * len(curves)), layout="constrained")
    for index, (name, curve) in enumerate(curves.items()):
        axes = figure.add_subplot(len(curves), 1, index + 1)
        kinds = [
            axes.stairs(
                curve.impostor / (curve.impostor.max() or 1),
                curve.bins,
                color=_COLOURS[1],
                fill=True,
                alpha=0.45,
            ),
            axes.stairs(
                curve.genuine / (curve.genuine.max() or 1),
                curve.bins,
                color=_COLOURS[0],
                linewidth=1.6,
            ),
        ]
        axes.set_title(_short(name), loc="left", fontsize=9.5, pad=2)
        axes.set_yticks([])
        axes.spines["left"].set_visible(False)
    figure.legend(kinds, ["impostor", "genuine"], loc="outside lower center", ncols=2)
    return Plot("Score distributions", figure)


def _cost(named: Mapping[str, Entry], headline: str) -> Iterator[Plot]:
    axes = _axes("One template and one comparison (ms)", f"{title_of(headline)} (%)", len(named))
    shown = []
    for index, (name, entry) in enumerate(named.items()):
        cost = entry.result.record.cost
        if cost and (seconds := cost.template_seconds + cost.comparison_seconds) > 0:
            _with_intervals(
                axes, [1e3 * seconds], [entry.figures["all"][headline]], index, linestyle=""
            )
            shown.append(name)
    if shown:
        low, high = axes.dataLim.intervalx
        axes.set(xscale="log", xlim=(low / 3.5, high * 3.5))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        yield _finished(f"{title_of(headline)} against cost", axes, shown)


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
                    series[" ".join([record.system, *rest]), name][value] = entry
        lines = {
            name: dict(sorted(points.items()))
            for (name, _), points in series.items()
            if len(points) > 2
        }
        if lines := dict(list(lines.items())[:MOST_LINES]):
            axes = _axes(_short(parameter), f"{title_of(board.headline)} (%)", len(lines))
            for index, points in enumerate(lines.values()):
                found = [entry.figures["all"][board.headline] for entry in points.values()]
                _with_intervals(axes, list(points), found, index)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            yield _finished(f"Sweep of {_short(parameter)}", axes, list(lines))


def _with_intervals(
    axes: Axes, x: Sequence[float], found: Sequence[Estimate], index: int, **style: Any
) -> None:
    value, low, high = 100 * np.array([(each.value, each.low, each.high) for each in found]).T
    axes.vlines(x, low, high, color=_COLOURS[index], alpha=0.55)
    axes.plot(x, value, marker=_MARKERS[index], **_line(index) | style)


def _axes(across: str, up: str, lines: int) -> Axes:
    axes = Figure((4.2, 3.3 + 0.23 * lines), layout="constrained").add_subplot()
    axes.set(xlabel=across, ylabel=up)
    return axes


def _line(index: int) -> dict[str, Any]:
    return {"color": _COLOURS[index], "linestyle": _DASHES[index], "linewidth": 1.7}


def _finished(title: str, axes: Axes, names: Sequence[str]) -> Plot:
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.legend(axes.lines, [_short(name) for name in names], loc="outside lower left")
    return Plot(title, figure)


def _short(name: str) -> str:
    text = printable(name)
    return text if len(text) <= 40 else f"{text[:19]}…{text[-20:]}"
