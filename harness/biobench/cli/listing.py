"""biobench list"""

import click

from biobench.cli import options
from biobench.core.errors import printable
from biobench.workflows.listing import component_rows


@click.command("list")
@click.argument("kind", required=False)
@click.option("--parameters", "-p", is_flag=True, help="Load each method to show its parameters.")
@options.plugin
@options.as_json
def list_components(kind: str | None, parameters: bool, as_json: bool) -> None:
    """Show the installed components, and any that failed to load.

    KIND is extractor, step, learner, classifier, matcher, normaliser, fuser, system, detector,
    cropper, degradation, engine, dataset, protocol, suite or reported.
    """
    rows = component_rows(kind, parameters)
    if as_json:
        options.print_json(rows)
        return
    widths = [max((len(row[key]) for row in rows), default=0) for key in ("name", "from")]
    heading = None
    for row in rows:
        if row["kind"] != heading:
            click.secho(
                ("\n" if heading else "")
                + f"{row['kind']}s".replace("reporteds", "reported figures"),
                bold=True,
            )
            heading = row["kind"]
        about = f"FAILED: {row['error']}" if row["error"] else row["summary"]
        click.echo(printable(f"  {row['name']:{widths[0]}}  {row['from']:{widths[1]}}  {about}"))
        if row.get("parameters"):
            values = "  ".join(f"{name}={value}" for name, value in row["parameters"].items())
            click.secho(" " * (widths[0] + 4) + printable(values), dim=True)
