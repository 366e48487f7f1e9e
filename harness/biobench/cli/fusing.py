"""biobench fuse"""

from pathlib import Path
from typing import Any

import click

from biobench.cli import options
from biobench.components.registry import registry
from biobench.core.errors import printable


@click.command()
@click.argument("results", metavar="RESULT RESULT...", nargs=-1, type=Path, required=True)
@click.option("--name", metavar="NAME", help="Its name on the leaderboard.")
@click.option("--fuser", default="weighted", show_default=True, help="Or equal, or a .py file.")
@click.option("--out", type=Path, default="results", show_default=True, metavar="DIR")
@options.as_json
def fuse(results: tuple[Path, ...], as_json: bool, **given: Any) -> None:
    """Fuse stored results, with weights from the dev trials or from the other folds."""
    from biobench.evaluation.points import OperatingPoints
    from biobench.results.rows import with_groups
    from biobench.results.storing import load_result
    from biobench.workflows import fuse as fusing

    result, points = fusing.fuse(*results, **given), OperatingPoints()
    if as_json:
        options.print_json(with_groups(result, points))
        return
    click.echo(f"The result is in {printable(result.folder)}", err=True)
    shown = [result, *map(load_result, results)]
    registry().manager.hook.biobench_show_results(results=shown, points=points)
