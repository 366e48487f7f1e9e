"""biobench match"""

import math
from pathlib import Path
from typing import Any

import click

from biobench.cli import options
from biobench.core.errors import InputError, printable


@click.command()
@click.argument("first", metavar="IMAGE", type=Path)
@click.argument("second", metavar="IMAGE", type=Path)
@click.option(
    "--system", "-s", required=True, metavar="SYSTEM", help="Such as mobilefacenet or porenet."
)
@options.settings
@click.option(
    "--crop",
    metavar="CROPPER",
    default="landmarks",
    show_default=True,
    help="How the face is cut out: landmarks, aligned, viola-jones or none.",
)
@click.option("--picture", type=Path, metavar="FILE", help="Draw the faces and their inliers.")
@options.device
@options.as_json
def match(picture: Path | None, as_json: bool, **given: Any) -> None:
    """Score two photos."""
    from biobench.workflows import match as matching

    if picture and picture.resolve() in (given["first"].resolve(), given["second"].resolve()):
        raise InputError(f"--picture {picture} would overwrite one of the photos")
    found = matching.match(**given)
    if picture:
        found.save_picture(picture)
    if as_json:
        score = found.score if math.isfinite(found.score) else None
        options.print_json({"system": found.system, "score": score, "parameters": found.parameters})
    else:
        click.echo(f"{printable(found.system)}: {found.score:g}")
