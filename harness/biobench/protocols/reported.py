"""Figures that papers report. They are shown beside results, and never ranked with them."""

from pathlib import Path

from pydantic import ValidationError

from biobench.components.registry import registry
from biobench.core.engines import Section
from biobench.core.errors import InputError, describe, warn
from biobench.protocols.loading import read_toml


class ReportedTable(Section):
    source: str
    title: str
    beside: list[str]  # protocols
    columns: list[str]
    rows: dict[str, list[float]]
    note: str = ""


def reported_tables(path: Path) -> list[ReportedTable]:
    content = read_toml(path)
    return [ReportedTable(source=content["summary"], **table) for table in content["tables"]]


def reported_figures() -> list[ReportedTable]:
    """Return the tables of figures that papers report, from all installed plugins.

    A file of them that cannot be read is named in a warning.

    Examples:
        >>> [table.title for table in biobench.reported_figures()]
        [...'Table 2: EER on Bosphorus (%)'...]
    """
    tables = []
    for entry in registry().of("reported"):
        try:
            tables += reported_tables(entry.component.target)
        except (InputError, ValidationError, KeyError, TypeError) as error:
            warn(f"the reported figures '{entry.component.name}' are unreadable: {describe(error)}")
    return tables
