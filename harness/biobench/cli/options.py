"""Options that several commands share."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from biobench.core.errors import InputError, printable


def _settings(
    _: click.Context, option: click.Parameter, values: Sequence[str]
) -> dict[str, list[str]]:
    settings: dict[str, list[str]] = {}
    for value in values:
        name, _equals, choices = value.partition("=")
        if not choices.strip():
            raise InputError(
                f"{option.opts[0]} {value}: write it as NAME=VALUE, such as dmml.k=1,3,5"
            )
        settings.setdefault(name.strip(), []).extend(item.strip() for item in choices.split(","))
    return settings


def _plugins(context: click.Context, _: click.Parameter, files: Sequence[Path]) -> None:
    if files:
        from biobench.components.naming import using

        context.with_resource(using(*files))


settings = click.option(
    "--set",
    "settings",
    multiple=True,
    callback=_settings,
    metavar="NAME=VALUES",
    help="Set a parameter, or sweep it: dmml.k=1,3,5.",
)
choose = click.option(
    "--choose",
    multiple=True,
    callback=_settings,
    metavar="NAME=VALUES",
    help="Pick one of the values in each split, without its test trials.",
)
data = click.option("--data", multiple=True, metavar="NAME=PATH", help="Where a dataset is.")
plugin = click.option(
    "--plugin",
    multiple=True,
    type=Path,
    callback=_plugins,
    expose_value=False,
    metavar="FILE.py",
    help="Use this file's components as if they were installed.",
)
jobs = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(min=0),
    metavar="N",
    help="Worker processes of one thread each; 0 stays in this process.  [default: all cores]",
)
device = click.option(
    "--device",
    type=click.Choice(["cpu", "cuda", "auto"]),
    default="cpu",
    show_default=True,
    help="Where networks, the pore search and cosines run.",
)
fmr = click.option(
    "--fmr", metavar="RATES", help="Operating points: 1e-4,1e-6.  [default: the powers of ten]"
)
prior = click.option(
    "--prior", default=0.01, show_default=True, help="The share of genuine trials, for minDCF."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")


def print_checks(table: Any) -> None:
    """From a table whose columns are what was checked, the check, its status and a detail."""
    width = max(map(len, table["check"]))
    for subject, rows in table.groupby(table.columns[0], sort=False):
        click.secho(printable(subject), bold=True)
        for _, check, status, detail in rows.to_numpy():
            click.echo(printable(f"  {check:{width}}  {status:12} {detail}".rstrip()))


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=1, allow_nan=False))
