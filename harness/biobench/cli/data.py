"""biobench data"""

import click

from biobench.cli import options
from biobench.core.errors import printable, some


@click.group()
def data() -> None:
    """Work with datasets."""


@data.command()
@click.argument("name")
@click.argument("path", required=False)
@click.option("--mirror", metavar="URL", help="A folder that holds the same files.")
@options.plugin
def fetch(name: str, path: str | None, mirror: str | None) -> None:
    """Download a dataset, check it and unpack it.

    NAME is london, lfwcrop or lfw. Without PATH, it goes where runs look for it.
    """
    from biobench.workflows.fetch_data import fetch_data

    click.echo(f"{printable(name)} is in {printable(fetch_data(name, path, mirror=mirror))}")


@data.command()
@click.argument("name")
@click.argument("path", required=False)
@options.plugin
@options.jobs
@click.option("--sheet", metavar="FILE", help="Write the crops to a picture, doubtful ones first.")
@click.pass_context
def check(
    context: click.Context, name: str, path: str | None, jobs: int | None, sheet: str | None
) -> None:
    """Report missing, unreadable and repeated images, and every file that is not used.

    NAME is a dataset, a protocol, a protocol's TOML file or a list of trials.
    """
    from biobench.workflows.check_data import check_data

    found = check_data(name, path, jobs=jobs, sheet=sheet)
    views = some([f"{count:,} {view}" for view, count in found.views.items()], 12)
    if len(found.views) > 50 or "" in found.views:  # they are names of files, or there are none
        views = f"{sum(found.views.values()):,} images"
    published = {True: "as published", False: "NOT as published", None: "nothing is pinned"}
    subjects = f"{found.subjects:,}" if found.subjects else "unknown"
    lines = [
        f"found        {found.images:,} images of {subjects} subjects",
        f"protocol     {found.protocol}: {found.trials:,} trials; {views}",
        f"fingerprint  {found.fingerprint} ({published[found.as_published]})",
        f"training     {found.training_fingerprint}",
        f"trial list   {found.trials_sha256}",
        *(
            f"passed over  {len(files):,} {why}: {some(files)}"
            for why, files in found.passed_over.items()
            if not found.problems["detail"].str.contains(why, regex=False).any()
        ),
        *(f"as published {remark}" for remark in found.remarks),
        *(f"{kind:12} {detail}" for kind, detail in found.problems.itertuples(index=False)),
        f"problems     {len(found.problems) or 'none'}",
    ]
    for line in lines:
        click.echo(printable(line))
    context.exit(0 if found.problems.empty else 1)
