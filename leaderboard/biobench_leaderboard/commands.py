"""biobench report, compare and eval. They import what they need when they run."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import biobench
from biobench import InputError, printable

if TYPE_CHECKING:
    import pandas as pd

_as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
_fmr = click.option(
    "--fmr", metavar="RATES", help="Operating points: 1e-4,1e-6.  [default: the powers of ten]"
)
_prior = click.option(
    "--prior", default=0.01, show_default=True, help="The share of genuine trials, for minDCF."
)
_plots = click.option("--plots", type=Path, metavar="DIR", help="Write plots as PDF and SVG.")


@click.command()
@click.argument("folders", metavar="[DIR]...", nargs=-1, type=Path)
@click.option(
    "--system",
    "-s",
    "systems",
    multiple=True,
    metavar="[NAME=]SYSTEM",
    help="Only these systems, under these names. * matches any text.",
)
@click.option(
    "--protocol", "protocols", multiple=True, metavar="NAME", help="Only these protocols."
)
@click.option(
    "--columns", multiple=True, metavar="FIGURES", help="Such as eer,tar_at_fmr_1e-4,time."
)
@click.option("--tables", multiple=True, metavar="NAMES", help="Such as overview,ranking,groups.")
@click.option("--html", type=Path, metavar="DIR", help="Write a static site.")
@click.option("--manual", metavar="URL", help="Where the site's link to the manual leads.")
@click.option("--faces", is_flag=True, help="Show the errors' faces on the site. Needs --data.")
@click.option("--data", multiple=True, metavar="NAME=PATH", help="Where a dataset is.")
@click.option("--format", "form", type=click.Choice(["markdown", "latex", "csv", "json"]))
@click.option(
    "--verified",
    type=Path,
    metavar="FILE",
    help="What `verify --record` wrote.  [default: leaderboard/verified.json, if it is there]",
)
@_fmr
@_prior
@_plots
def report(
    html: Path | None,
    manual: str | None,
    faces: bool,
    data: tuple[str, ...],
    form: str | None,
    plots: Path | None,
    **choice: Any,
) -> None:
    """Show the leaderboard, or write it as a site or for a paper.

    DIR defaults to results and leaderboard/results.
    """
    from biobench_leaderboard import api, papers, rows, terminal

    if (faces or manual) and not html:
        raise InputError(f"--{'faces' if faces else 'manual'} is for the site; give --html DIR too")
    shows_tables = form not in ("csv", "json") if form else not (html or plots)
    if (choice["columns"] or choice["tables"]) and not shows_tables:
        raise InputError("--columns and --tables are for the terminal, Markdown and LaTeX")
    paths = biobench.parse_data(data)
    boards, contents = api.chosen(**choice)
    if form == "json":
        _print_json(rows.as_table(boards))
    elif form == "csv":
        click.echo(rows.as_csv(boards), nl=False)
    elif form:
        click.echo(getattr(papers, form)(contents.titled(boards)))
    elif not (html or plots):
        terminal.show_boards(boards, contents)
    if plots:
        from biobench_leaderboard.plots import save_plots

        save_plots(boards, plots)
        click.echo(f"The plots are in {printable(plots)}", err=bool(form))
    if html:
        from biobench_leaderboard.website import write_site

        page = write_site(boards, html, paths if faces else None, manual)
        click.echo(f"The site is at {printable(page.resolve())}", err=bool(form))


@click.command()
@click.argument("first", metavar="RESULT", type=Path)
@click.argument("second", metavar="RESULT", type=Path)
@_fmr
@_prior
@_as_json
def compare(first: Path, second: Path, as_json: bool, **points: Any) -> None:
    """Test the difference between two results on the same trials."""
    from biobench_leaderboard import api, score_tables, terminal

    found = api.compare(first, second, **points)
    if as_json:
        _print_json(found)
        return
    records = [biobench.load_result(folder).record for folder in (first, second)]
    are_alike = records[0].protocol.title == records[1].protocol.title
    labels = (r.label if are_alike else f"{r.label} on {r.protocol.title}" for r in records)
    terminal.show_tables([score_tables.comparison(found, *labels)])


@click.command("eval")
@click.argument("files", metavar="[FILE]...", nargs=-1, type=Path)
@click.option("--eval", type=Path, metavar="EVAL", help="Scores to test at FILE's thresholds.")
@click.option("--eval-trials", type=Path, metavar="FILE", help="As --trials, for --eval.")
@click.option("--genuine", type=Path, metavar="FILE", help="Genuine scores, as for pyeer.")
@click.option("--impostor", type=Path, metavar="FILE", help="Impostor scores.")
@click.option("--distance", "polarity", flag_value="distance", help="Lower means more alike.")
@click.option("--similarity", "polarity", flag_value="similarity", help="Higher means more alike.")
@click.option("--score", metavar="COLUMN", help="The scores' column, by name or place from 1.")
@click.option("--label", metavar="COLUMN", help="The true labels' column.")
@click.option("--genuine-label", metavar="VALUE", help="The label of genuine trials, such as 0.")
@click.option("--trials", type=Path, metavar="FILE", help="A list of trials, or just the labels.")
@click.option("--histogram/--no-histogram", default=None, help="Whether --impostor holds counts.")
@click.option("--decimal", type=click.Choice(["point", "comma"]), help="How to read 0,31.")
@click.option("--threshold", type=float, help="Also give the error rates here.")
@_fmr
@_prior
@_plots
@_as_json
def evaluate(
    files: tuple[Path, ...],
    genuine: Path | None,
    impostor: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Evaluate other tools' score files: text, CSV, a spreadsheet or .npy."""
    from biobench_leaderboard import score_files, score_tables, terminal

    if bool(genuine) != bool(impostor) or not (files or genuine):
        raise InputError("give score files, or both --genuine FILE and --impostor FILE")
    pairs = [(genuine, impostor)] if genuine and impostor else []
    found = score_files.evaluate(*files, *pairs, **given)
    if "dev" in found:
        click.echo(printable(f"{found['dev'][0]}: {found['dev_read_as'][0]}"), err=True)
    for source, how in zip(found["source"], found["read_as"], strict=True):
        click.echo(printable(f"{source}: {how}"), err=True)
    if as_json:
        _print_json(found)
    else:
        points = biobench.OperatingPoints.of(given["fmr"], given["prior"])
        terminal.show_tables(score_tables.evaluation(found, points))


def _print_json(table: pd.DataFrame) -> None:
    click.echo(
        json.dumps(json.loads(table.to_json(orient="records", double_precision=15)), indent=1)
    )
