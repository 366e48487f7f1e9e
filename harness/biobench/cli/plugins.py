"""biobench plugin"""

from typing import Any

import click

from biobench.cli import options
from biobench.components.registry import KINDS


@click.group()
def plugin() -> None:
    """Start a plugin, or check one."""


@plugin.command()
@click.argument("name")
@click.option("--kind", type=click.Choice(KINDS, case_sensitive=False), required=True)
def new(name: str, kind: Any) -> None:
    """Write the installable package NAME/, with an example and a test."""
    from biobench.workflows.authoring.scaffold import first_run, new_plugin

    folder = new_plugin(name, kind)
    click.echo(f"Wrote {folder}/. To see it on a leaderboard:\n")
    click.echo(f"    pip install -e ./{folder}\n    {first_run(name, kind)}")


@plugin.command()
@click.argument("name", metavar="NAME|FILE.py")
@options.settings
@options.data
@options.plugin
@options.as_json
@click.pass_context
def check(
    context: click.Context, name: str, settings: Any, data: tuple[str, ...], as_json: bool
) -> None:
    """Check that a component keeps its contract."""
    from biobench.protocols.data import parse_data
    from biobench.workflows.authoring.conformance import check_plugin

    table = check_plugin(name, settings, parse_data(data))
    if as_json:
        options.print_json(table.to_dict("records"))
    else:
        options.print_checks(table)
    context.exit(int((table["status"] == "FAILED").any()))
