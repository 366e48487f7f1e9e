"""Figures that papers report. They are shown beside results, and never ranked with them."""

from pathlib import Path

from pydantic import Field, ValidationError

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
    figure: str = ""  # such as "EER", unless each column is named for its own
    decimals: int | None = None  # as printed; by default as few as each number needs
    key: dict[str, str] = Field(default_factory=dict)  # what the paper's abbreviations mean
    footnotes: dict[str, dict[str, str]] = Field(default_factory=dict)  # by row and column
    ours: dict[str, list[str]] = Field(
        default_factory=dict
    )  # for each row, the systems that come nearest to it


def reported_tables(path: Path) -> list[ReportedTable]:
    content = read_toml(path)
    return [
        ReportedTable(source=content["summary"], **{"key": content.get("key", {})} | table)
        for table in content["tables"]
    ]


def reported_figures() -> list[ReportedTable]:
    """Return the tables of figures that papers report, from all installed plugins.

    A file of them that cannot be read is named in a warning.

    Examples:
        >>> [table.title for table in biobench.reported_figures()]
        [...'Table 2: EER on Bosphorus'...]
    """
    tables = []
    for entry in registry().of("reported"):
        try:
            tables += reported_tables(entry.component.target)
        except (InputError, ValidationError, KeyError, TypeError) as error:
            warn(f"the reported figures '{entry.component.name}' are unreadable: {describe(error)}")
    return tables
