"""biobench cache"""

import click

from biobench.core.errors import printable
from biobench.execution.cache import CacheInfo, cache_info, clear_cache


@click.group()
def cache() -> None:
    """Inspect or empty the cache of faces, features and templates."""


@cache.command()
def info() -> None:
    """Show where the cache is, and its size."""
    click.echo(_summary(cache_info()))


@cache.command()
def clear() -> None:
    """Delete every entry. Results are kept."""
    click.echo(f"Deleted {_summary(clear_cache())}")


def _summary(held: CacheInfo) -> str:
    return f"{held.entries:,} entries, {held.bytes / 1e6:,.1f} MB, in {printable(held.folder)}"
