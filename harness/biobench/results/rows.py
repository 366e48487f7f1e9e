"""Results as plain rows and tables."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from biobench.evaluation.figures import all_figures
from biobench.evaluation.points import OperatingPoints
from biobench.results.storing import Result


def result_rows(
    results: Iterable[Result], points: OperatingPoints | None = None
) -> list[dict[str, Any]]:
    """One row per result and condition, as `--json` prints it. `points` add to the stored ones."""
    rows = []
    for result in results:
        record, further = result.record, {}
        if points and points != OperatingPoints():
            further = all_figures(result.trials(), record.protocol, points)
        rows += [
            {
                "protocol": record.protocol.name,
                "condition": condition,
                "system": record.system,
                "label": record.label,
                "metrics": metrics.model_dump() | further.get(condition, {}),
                "parameters": record.parameters,
                "notes": record.notes,
                "folder": str(result.folder),
            }
            for condition, metrics in record.metrics.items()
        ]
    return rows


def result_table(results: Iterable[Result], points: OperatingPoints | None = None) -> pd.DataFrame:
    """One row per result and condition, with a column per metric."""
    names = ["protocol", "condition", "system", "label"]
    rows = [
        {name: row[name] for name in names} | row.pop("metrics") | row
        for row in result_rows(results, points)
    ]
    return pd.DataFrame(rows, columns=None if rows else names)
