"""What is installed."""

from __future__ import annotations  # or `inspect` fails on what only type checkers import

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from biobench.components.registry import KINDS, METHOD_KINDS, Registered, registry
from biobench.core.errors import ComponentError, unknown

if TYPE_CHECKING:
    import pandas as pd


def components(kind: str | None = None, *, parameters: bool = False) -> pd.DataFrame:
    """A table with a row for each installed component, and for each plugin that failed to load.

    Args:
        kind: Only those of one kind, such as "extractor" or "protocol".
        parameters: Add each method's parameters with their defaults, which loads it.

    Examples:
        >>> "blur" in biobench.components("degradation")["name"].tolist()
        True
    """
    import pandas as pd

    return pd.DataFrame(component_rows(kind, parameters))


def component_rows(kind: str | None, parameters: bool) -> list[dict[str, Any]]:
    kinds = [known for known in KINDS if kind is None or kind.lower() in (known, f"{known}s")]
    if not kinds:
        raise unknown("kind", str(kind), KINDS)
    rows = [_row(entry, parameters) for known in kinds for entry in registry().of(known)]
    return rows + [
        {"kind": "plugin", "name": b.name, "from": b.distribution, "summary": "", "error": b.error}
        for b in registry().broken
    ]


def _row(entry: Registered, parameters: bool) -> dict[str, Any]:
    component = entry.component
    row: dict[str, Any] = {
        "kind": component.kind,
        "name": component.name,
        "from": entry.distribution,
        "summary": component.summary,
        "citation": component.citation,
        "trained_on": component.trained_on,
        "description": component.description,
        "references": [asdict(reference) for reference in component.references],
        "source": component.source,
        "licence": component.licence,
        "error": entry.problem(),
    }
    if parameters and component.kind in (*METHOD_KINDS, "degradation"):
        from biobench.components.settings import declared_parameters
        from biobench.core.parameters import FROM_THE_RUN, as_default, recorded

        try:
            own, steps = declared_parameters(entry)
        except ComponentError as error:
            return row | {"error": str(error)}
        row["parameters"] = {
            name: recorded(as_default(parameter.default))
            for name, parameter in (own | steps | own).items()
            if name not in FROM_THE_RUN
        }
        if component.kind == "degradation":
            usual = ",".join(map(str, getattr(entry.load(), "severities", ())))
            row["parameters"] |= dict.fromkeys(list(own)[:1], usual)
    return row
