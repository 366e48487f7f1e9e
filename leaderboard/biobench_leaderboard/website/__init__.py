"""The static site. It works from disk, and asks no other host for anything."""

import base64
import io
import shlex
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

import biobench
from biobench import InputError, ReportedTable
from biobench_leaderboard import degradations, group_tables, tables
from biobench_leaderboard.boards import Board, board_names
from biobench_leaderboard.entries import Entry
from biobench_leaderboard.names import brief, file_name, is_higher_better, title_of
from biobench_leaderboard.plots import MOST_LINES, board_plots
from biobench_leaderboard.tables import Cell, Table

_MARK = '<meta name="generator" content="biobench">'
_HERE = Path(__file__).parent
_SYSTEMS_WITH_FACES = 6  # per board


def write_site(
    boards: Sequence[Board], folder: Path, faces_from: Mapping[str, str | Path] | None = None
) -> Path:
    """Returns the front page. With `faces_from`, the data, errors are shown with their faces."""
    stale = _earlier_pages(folder)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    names = board_names(boards)
    pages = {id(board): f"protocols/{name}.html" for board, name in zip(boards, names, strict=True)}
    environment.globals |= {
        "tables": tables,
        "group_tables": group_tables,
        "degradations": degradations,
        "title_of": title_of,
        "is_higher_better": is_higher_better,
        "board_page": lambda board: pages[id(board)],
        "system_page": _system_page,
        "command": _command,
        "credits": {
            row["name"]: "; ".join(filter(None, [row["summary"], row["citation"]]))
            for row in biobench.components("dataset").dropna(subset="citation").to_dict("records")
        },
    }

    def write(page: str, template: str, **content: Any) -> None:
        html = environment.get_template(template).render(root="../" * page.count("/"), **content)
        with biobench.writing(folder / page):
            (folder / page).parent.mkdir(parents=True, exist_ok=True)
            (folder / page).write_text(html, "utf-8", errors="replace")
        stale.discard(folder / page)

    reported = biobench.reported_figures()
    systems: dict[str, list[tuple[Board, Entry, int | None]]] = defaultdict(list)
    faces: dict[int, dict[str, str]] = defaultdict(dict)
    for board in boards:
        beside = [_as_table(table) for table in reported if board.protocol.name in table.beside]
        plots = board_plots(board)
        write(
            pages[id(board)],
            "protocol.html",
            board=board,
            plots=plots,
            reported=beside,
            most=MOST_LINES,
        )
        for entry, place in zip(board.entries, board.places, strict=True):
            systems[_system_page(entry)].append((board, entry, place))
        for entry in board.entries[:_SYSTEMS_WITH_FACES] if faces_from is not None else ():
            faces[id(entry)] = _faces(entry, faces_from or {})
    for page, standings in systems.items():
        write(page, "system.html", standings=standings, faces=lambda entry: faces[id(entry)])
    write("reported.html", "reported.html", reported=[_as_table(table) for table in reported])
    write("index.html", "index.html", boards=boards, systems=len(systems))
    for asset in ("biobench.css", "biobench.js"):
        with biobench.writing(folder / asset):
            shutil.copyfile(_HERE / asset, folder / asset)
    for page_file in stale:  # they may show faces
        page_file.unlink()
    return folder / "index.html"


def _earlier_pages(folder: Path) -> set[Path]:
    if folder.is_file():
        raise InputError(f"{folder} is a file; give a folder for the site")
    patterns = ("index.html", "reported.html", "protocols/*.html", "systems/*.html")
    pages = [page for pattern in patterns for page in folder.glob(pattern)]
    for page in pages:
        if _MARK.encode() not in page.read_bytes():
            raise InputError(f"{page} is not biobench's; give another folder for the site")
    return set(pages)


def _system_page(entry: Entry) -> str:
    label = entry.result.record.label
    return f"systems/{file_name(label).replace('+', '-').replace('=', '-')}-{brief(label)}.html"


def _command(entry: Entry) -> str:
    record = entry.result.record
    if record.fused_from:
        return shlex.join(["biobench", "fuse", *record.fused_from])
    words = [record.protocol.name]
    if record.protocol.dataset not in ("synthetic", "files"):
        words += ["--data", f"{record.protocol.dataset}=PATH"]
    system = record.system
    for component in record.components:
        if component.distribution.lower().endswith((".npz", ".npy", ".parquet")):
            system = system.replace(component.name, component.distribution)
    words += ["-s", f"{record.title}={system}" if record.title else system]
    if any(component.kind == "imported" for component in record.components):
        return shlex.join(["biobench", "import", *words, "SCORES.csv"])
    for origin in dict.fromkeys(component.distribution for component in record.components):
        words += ["--plugin", origin] * origin.endswith(".py")
    for name, value in record.settings.items():
        words += ["--set", f"{name}={str(value).partition('@')[0]}"]
    for name, values in record.choices.items():
        words += ["--choose", f"{name}={','.join(str(v).partition('@')[0] for v in values)}"]
    for protocol in (each.result.record.protocol for each in (entry, *entry.degraded)):
        if protocol.degradation:
            words += ["--degrade", protocol.degradation.condition.removesuffix(" detected again")]
    return shlex.join(
        ["biobench", "run", *words, *["--seed", str(record.seed)] * bool(record.seed)]
    )


def _faces(entry: Entry, data: Mapping[str, str | Path]) -> dict[str, str]:
    ids = [*entry.worst["reference"], *entry.worst["probe"]]
    sources = {}
    for name, pixels in biobench.publishable_faces(entry.result, ids, data).items():
        image, file = Image.fromarray(pixels), io.BytesIO()
        image.thumbnail((200, 200))
        image.save(file, "JPEG", quality=85)
        sources[name] = "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
    return sources


def _as_table(reported: ReportedTable) -> Table:
    rows = [
        {"Method": Cell(name)}
        | {
            column: Cell(f"{value:g}", value=value)
            for column, value in zip(reported.columns, values, strict=False)
        }
        for name, values in reported.rows.items()
    ]
    notes = [f"Reported by {reported.source}; not reproduced here. {reported.note}".strip()]
    return Table(reported.title, rows, notes)
