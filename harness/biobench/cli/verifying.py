"""biobench verify"""

from pathlib import Path

import click

from biobench.cli import options


@click.command()
@click.argument("folders", metavar="DIR...", type=Path, nargs=-1, required=True)
@options.data
@click.option("--protocol", type=Path, metavar="FILE", help="A protocol that is not installed.")
@click.option("--strict", is_flag=True, help="Exit with 3 if something was not checked.")
@click.option("--record", type=Path, metavar="FILE", help="Add the findings, for `report` to show.")
@options.plugin
@options.jobs
@options.as_json
@click.pass_context
def verify(
    context: click.Context,
    folders: tuple[Path, ...],
    data: tuple[str, ...],
    protocol: Path | None,
    strict: bool,
    record: Path | None,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Check results; with the data, rerun a sample of their trials."""
    from biobench.protocols.data import parse_data
    from biobench.workflows.verification import checks

    table = checks.verify(folders, parse_data(data), protocol=protocol, jobs=jobs, record=record)
    failed = set(table["result"][table["status"] == "FAILED"])
    unchecked = set(table["result"][table["status"] == "not checked"]) - failed
    verified = set(table["result"]) - failed - unchecked
    if as_json:
        options.print_json(table.to_dict("records"))
    else:
        options.print_checks(table)
        click.echo(
            f"\n{len(failed)} of {table['result'].nunique()} results failed, {len(unchecked)} "
            f"could be checked only in part, and {len(verified)} passed all. Never checked: "
            "timings, hardware, and whether a system was trained or tuned on more than it declares."
        )
    context.exit(1 if failed else 3 if strict and unchecked else 0)
