"""biobench verify"""

from pathlib import Path

import click

from biobench.cli import options


@click.command()
@click.argument("folder", metavar="DIR", type=Path)
@options.data
@click.option("--protocol", type=Path, metavar="FILE", help="A protocol that is not installed.")
@options.plugin
@options.jobs
@options.as_json
@click.pass_context
def verify(
    context: click.Context,
    folder: Path,
    data: tuple[str, ...],
    protocol: Path | None,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Check results; with the data, rerun a sample of their trials."""
    from biobench.protocols.data import parse_data
    from biobench.workflows.verification import checks

    table = checks.verify(folder, parse_data(data), protocol=protocol, jobs=jobs)
    failed = table["result"][table["status"] == "FAILED"].nunique()
    if as_json:
        options.print_json(table.to_dict("records"))
    else:
        options.print_checks(table)
        click.echo(
            f"\n{failed} of {table['result'].nunique()} results failed. Never checked: timings, "
            "hardware, and whether a system was trained or tuned on more than it declares."
        )
    context.exit(1 if failed else 0)
