"""What the installed components say of themselves, and their citations."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import biobench
from biobench import Record, Reference


@dataclass(frozen=True)
class Citation:
    text: str
    bibtex: str
    doi: str


class Catalogue:
    def __init__(self) -> None:
        rows = biobench.components().fillna("").to_dict("records")
        self._rows: dict[tuple[str, str], Any] = {(row["kind"], row["name"]): row for row in rows}

    def about(self, kind: str, name: str, distribution: str | None = None) -> Mapping[str, Any]:
        """Empty where no such component is installed."""
        row = self._rows.get((kind, name), {})
        return row if distribution in (None, row.get("from")) else {}

    def summary_of(self, record: Record) -> str:
        """Of its protocol."""
        stored = record.origin.summary if record.origin else ""
        return stored or self.about("protocol", record.protocol.name).get("summary", "")

    def citations(self, rows: Iterable[Mapping[str, Any]]) -> list[Citation]:
        references = (Reference(**each) for row in rows for each in row.get("references") or ())
        return [
            Citation(_text(each), _bibtex(each), each.doi) for each in dict.fromkeys(references)
        ]


def _text(reference: Reference) -> str:
    *others, last = reference.authors.split(" and ")
    authors = f"{', '.join(others)} and {last}" if others else last
    where = " ".join(filter(None, [reference.venue, str(reference.volume or "")]))
    pages = reference.pages and f"pages {reference.pages}"
    source = ", ".join(filter(None, [where, pages, str(reference.year)]))
    return f"{authors}. {reference.title}. {source}."


def _bibtex(reference: Reference) -> str:
    kind, venue = (
        ("inproceedings", "booktitle") if reference.is_proceedings else ("misc", "howpublished")
    )
    if reference.volume:
        kind, venue = "article", "journal"
    fields = {
        "author": reference.authors,
        "title": f"{{{reference.title}}}",  # which keeps its capitals
        venue: reference.venue,
        "volume": reference.volume,
        "pages": reference.pages.replace("–", "--"),
        "year": reference.year,
        "doi": reference.doi,
    }
    surname = reference.authors.split(" and ")[0].rpartition(" ")[2]
    key = unicodedata.normalize(
        "NFKD", f"{surname}{reference.year}{reference.title.partition(' ')[0]}"
    )
    lines = [f"  {name} = {{{value}}}" for name, value in fields.items() if value]
    return f"@{kind}{{{re.sub(r'[^a-z0-9]', '', key.lower())},\n" + ",\n".join(lines) + "\n}"
