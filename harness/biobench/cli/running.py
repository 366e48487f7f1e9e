"""biobench run"""

from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from biobench.cli import options
from biobench.components.registry import registry
from biobench.core.errors import printable


@click.command()
@click.argument("target", metavar="SUITE|PROTOCOL|FILE")
@click.option(
    "--system",
    "-s",
    "systems",
    multiple=True,
    metavar="SYSTEM",
    help="Such as mobilefacenet, sift+dmml, mine.py or mine.npz.  "
    "[default: those of the suite or protocol]",
)
@options.settings
@options.choose
@click.option(
    "--degrade",
    multiple=True,
    metavar="NAME=SEVERITIES",
    help="Also score degraded probes: blur=1,2,4. See `biobench list degradations`.",
)
@options.data
@click.option("--out", type=Path, default="results", show_default=True, metavar="DIR")
@options.fmr
@options.prior
@click.option("--keep-scores", is_flag=True, help="Store every score, even beyond 10 million.")
@options.plugin
@options.jobs
@click.option(
    "--scheduler", "address", metavar="ADDRESS", help="Run the tasks on this Dask cluster."
)
@click.option("--seed", default=0, show_default=True, help="For the systems; trials never change.")
@options.device
@options.as_json
@click.pass_context
def run(context: click.Context, data: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Score systems, store the results and show them.

    FILE is a protocol or suite in TOML, a list of trials, or InsightFace's .bin.
    """
    from biobench.components.naming import titled
    from biobench.evaluation.points import OperatingPoints
    from biobench.protocols.data import parse_data
    from biobench.results.rows import with_groups
    from biobench.workflows.request import Study
    from biobench.workflows.run import execute

    points = OperatingPoints.of(given.pop("fmr"), given.pop("prior"))
    given["systems"] = [*map(titled, given["systems"])]
    study = Study(**{field.name: given.pop(field.name) for field in fields(Study)})
    outcome = execute(study, parse_data(data), points=points, progress=True, **given)
    if as_json:
        options.print_json([row for each in outcome.results for row in with_groups(each, points)])
    elif outcome.results:
        click.echo(f"Results are in {printable(given['out'])}", err=True)
        registry().manager.hook.biobench_show_results(results=outcome.results, points=points)
    if outcome.study_folder:
        click.echo(
            f"The tables, curves and faces are in {printable(outcome.study_folder)}", err=True
        )
    for failure in outcome.failures:
        click.echo(f"error: {printable(failure)}", err=True)
    context.exit(1 if outcome.failures else 0)
