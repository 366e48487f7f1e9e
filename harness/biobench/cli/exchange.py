"""biobench export and biobench import"""

from pathlib import Path
from typing import Any

import click

from biobench.cli import options
from biobench.components.registry import registry
from biobench.core.errors import printable

_OF_RESULTS = ("bob", "pyeer", "csv")


@click.command()
@click.argument("source", metavar="RESULT|PROTOCOL")
@click.option(
    "--format",
    "form",
    type=click.Choice([*_OF_RESULTS, "list", "bin", "trials"]),
    required=True,
    help="bob, pyeer and csv are for a result; the others are for a protocol.",
)
@click.option(
    "--out", type=Path, metavar="DIR", help="[default: ./list or ./trials for those, or else here]"
)
@options.data
@options.plugin
@options.jobs
def export(
    source: str, form: Any, out: Path | None, data: tuple[str, ...], jobs: int | None
) -> None:
    """Write a result's scores, or a protocol's pairs with their images."""
    from biobench.exchange.scores import exporting
    from biobench.protocols.data import parse_data
    from biobench.workflows.export_trials import export_trials

    if form in _OF_RESULTS:
        files = exporting.export(source, form, out or ".")
    else:
        folder = out or ("." if form == "bin" else form)
        files = [export_trials(source, folder, parse_data(data), jobs, format=form)]
    for file in files:
        click.echo(printable(file))


@click.command("import")
@click.argument("protocol")
@click.argument("file", type=Path)
@click.option("--system", "-s", required=True, metavar="NAME", help="Its name on the leaderboard.")
@click.option("--distance", is_flag=True, help="Lower scores mean more alike.")
@click.option("--trained-on", metavar="TEXT", help="Its training data.  [default: unknown]")
@options.data
@click.option("--out", type=Path, default="results", show_default=True, metavar="DIR")
def import_scores(data: tuple[str, ...], **given: Any) -> None:
    """Store another program's scores for a protocol's trials as a result."""
    from biobench.evaluation.points import OperatingPoints
    from biobench.protocols.data import parse_data
    from biobench.workflows import import_scores as importing

    result = importing.import_scores(data=parse_data(data), **given)
    click.echo(f"The result is in {printable(result.folder)}", err=True)
    registry().manager.hook.biobench_show_results(results=[result], points=OperatingPoints())
