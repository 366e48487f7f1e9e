"""The static site. It works from disk, and asks no other host for anything."""

import re
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

import biobench
from biobench import InputError
from biobench_leaderboard import group_tables, marks, tables
from biobench_leaderboard.boards import Board
from biobench_leaderboard.cells import percent
from biobench_leaderboard.contents import Contents
from biobench_leaderboard.entries import Entry
from biobench_leaderboard.labels import family_of
from biobench_leaderboard.names import is_higher_better, title_of
from biobench_leaderboard.overview import overview
from biobench_leaderboard.plots import board_plots
from biobench_leaderboard.styles import MOST_LINES, colour_of
from biobench_leaderboard.terms import TERMS, Glossary
from biobench_leaderboard.website import curves, inline, summaries
from biobench_leaderboard.website.addresses import Addresses
from biobench_leaderboard.website.catalogue import Catalogue
from biobench_leaderboard.website.reported import reported_tables
from biobench_leaderboard.website.reproducing import reproduction

_MARKS = (b'<meta name="generator" content="biobench">', curves.MARK.encode())
_OWN_FILES = (
    "index.html",
    "about.html",
    "reported.html",
    "protocols/*.html",
    "systems/*.html",
    "curves/*.js",
)
_HERE = Path(__file__).parent
_SYSTEMS_WITH_FACES = 6  # per board


def write_site(
    boards: Sequence[Board],
    folder: Path,
    faces_from: Mapping[str, str | Path] | None = None,
    manual: str | None = None,
) -> Path:
    """Returns the front page. With `faces_from`, the data, errors are shown with their faces."""
    stale, addresses = _earlier_files(folder), Addresses(boards)
    environment = _environment(addresses)
    is_built = (folder / "manual/index.html").is_file()

    def write(name: str, text: str) -> None:
        with biobench.writing(folder / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, "utf-8", errors="replace")
        stale.discard(folder / name)

    def write_page(name: str, template: str, **content: Any) -> None:
        root = "../" * name.count("/")
        content["manual"] = manual or root + (
            "manual/index.html" if is_built else "about.html#manual"
        )
        write(
            name, environment.get_template(template).render(content, root=root, glossary=Glossary())
        )

    systems: dict[str, list[tuple[Board, Entry]]] = defaultdict(list)
    faces: dict[Entry, list[tuple[str, str]]] = {}
    reported = biobench.reported_figures()
    for board in boards:
        beside = [table for table in reported if board.protocol.name in table.beside]
        write_page(
            addresses.of_board(board),
            "protocol.html",
            board=board,
            own_tables=[t for t in Contents().of_one(board, unusual=["groups"]) if t.rows],
            plots=board_plots(board),
            twins=summaries.twins_of(board, boards),
            reported=reported_tables(beside, [board]),
        )
        for entry in board.entries:
            systems[addresses.of_system(entry)].append((board, entry))
            write(addresses.of_curves(entry), curves.script(board, entry, addresses.id_of(entry)))
        for entry in board.entries[:_SYSTEMS_WITH_FACES] if faces_from is not None else ():
            faces[entry] = inline.faces(entry, faces_from or {})
    for page, results in systems.items():
        write_page(page, "system.html", results=results, faces=faces)
    write_page("reported.html", "reported.html", reported=reported_tables(reported, boards))
    write_page("about.html", "about.html", has_manual=bool(manual or is_built))
    write_page("index.html", "index.html", boards=boards, overview=overview(boards))
    for asset in ("biobench.css", "tables.js", "chart.js"):
        with biobench.writing(folder / asset):
            shutil.copyfile(_HERE / asset, folder / asset)
    for file in stale:  # they may show faces
        file.unlink()
    return folder / "index.html"


def _environment(addresses: Addresses) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters["breakable"] = _breakable
    environment.globals |= {
        "addresses": addresses,
        "catalogue": Catalogue(),
        "colour_of": colour_of,
        "percent": percent,
        "family_of": family_of,
        "group_tables": group_tables,
        "inline": inline,
        "is_higher_better": is_higher_better,
        "marks": marks,
        "most_lines": MOST_LINES,
        "reproduction": reproduction,
        "summaries": summaries,
        "tables": tables,
        "terms": TERMS,
        "title_of": title_of,
    }
    return environment


def _breakable(name: str) -> Markup:
    """A long name wraps between its stages."""
    return Markup("<wbr>").join(re.split(r"(?<=,)|(?=\+[a-z])", name))


def _earlier_files(folder: Path) -> set[Path]:
    if folder.is_file():
        raise InputError(f"{folder} is a file; give a folder for the site")
    files = [file for pattern in _OWN_FILES for file in folder.glob(pattern)]
    for file in files:
        content = file.read_bytes()
        if not any(mark in content for mark in _MARKS):
            raise InputError(f"{file} is not biobench's; give another folder for the site")
    return set(files)
