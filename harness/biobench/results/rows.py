"""Results as plain rows and tables."""

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from biobench.evaluation.estimates import Estimate
from biobench.evaluation.figures import all_figures
from biobench.evaluation.groups import OVERALL, Disparity
from biobench.evaluation.points import OperatingPoints
from biobench.results.assessment import Assessment, assess
from biobench.results.storing import Result


def result_rows(
    results: Iterable[Result], points: OperatingPoints | None = None
) -> list[dict[str, Any]]:
    """List the figures of results as `--json` prints them: a dict per result and condition.

    Args:
        results: Stored results.
        points: False match rates at which to give figures, beside the stored ones.

    Examples:
        >>> _ = biobench.run("synthetic-gallery", "hog", jobs=0)
        >>> row = biobench.result_rows(biobench.load_results(["results"]))[0]
        >>> row["condition"], row["metrics"]["n_genuine"]
        ('smiling', 10)
    """
    rows = []
    for result in results:
        record, further = result.record, {}
        if points and points != OperatingPoints():
            further = all_figures(
                result.kept_trials(), record.protocol, points, result.dev_trials()
            )
        rows += [
            {
                "protocol": record.protocol.name,
                "condition": record.protocol.condition_name(condition),
                "system": record.system,
                "label": record.label,
                "metrics": metrics.model_dump() | further.get(condition, {}),
                "parameters": record.parameters,
                "swept": record.swept,
                "chosen": record.chosen,
                "notes": record.notes,
                "folder": str(result.folder),
            }
            for condition, metrics in record.metrics.items()
        ]
    return rows


def with_groups(result: Result, points: OperatingPoints) -> list[dict[str, Any]]:
    """Its rows. The last, of all trials, has the figures by group if there are any."""
    *rows, last = result_rows([result], points)
    protocol = result.record.protocol
    if (protocol.groups or protocol.sample_groups) and not protocol.degradation:
        last["groups"] = group_rows(assess(result, result.kept_trials(), points))
    return [*rows, last]


def group_rows(found: Assessment) -> list[dict[str, Any]]:
    """List the error rates of each group of people, such as each gender, with their intervals.

    Args:
        found: What `assess` returned.

    Returns:
        A dict per group, and none if the protocol has no groups. Each attribute also has the group
        "overall", whose `worst_fmr_ratio` is the worst group's false match rate over its own.

    Examples:
        >>> table = biobench.run("rfw", "mobilefacenet", data={"rfw": "data/rfw"})  # doctest: +SKIP
        >>> result = biobench.load_result(table.folder[0])  # doctest: +SKIP
        >>> rows = biobench.group_rows(biobench.assess(result, result.trials()))  # doctest: +SKIP
    """
    rows, disparities = [], found.disparities
    for group in found.groups:
        row = {"attribute": group.attribute, "group": group.name, "subjects": group.subjects}
        row |= {"n_genuine": group.genuine, "n_impostor": group.impostors}
        row["threshold"] = found.threshold if math.isfinite(found.threshold) else None
        figures: dict[str, Estimate | Disparity] = dict(group.figures)
        if group.name == OVERALL and group.attribute in disparities:
            figures["worst_fmr_ratio"] = disparities[group.attribute]
            row["worst_group"] = disparities[group.attribute].worst
        for name, each in figures.items():
            ends = {name: each.value, f"{name}_low": each.low, f"{name}_high": each.high}
            row |= {key: None if math.isnan(value) else value for key, value in ends.items()}
        rows.append(row)
    return rows


def result_table(results: Iterable[Result], points: OperatingPoints | None = None) -> pd.DataFrame:
    """Make the table that `run` returns: a row per result and condition, and a column per figure.

    Args:
        results: Stored results.
        points: False match rates at which to give figures, beside the stored ones.

    Examples:
        >>> _ = biobench.run("synthetic-gallery", "hog", jobs=0)
        >>> results = biobench.load_results(["results"])
        >>> table = biobench.result_table(results, biobench.OperatingPoints.of(0.05))
        >>> "fnmr_at_fmr_0.05" in table
        True
    """
    names = ["protocol", "condition", "system", "label"]
    rows = [
        {name: row[name] for name in names} | row.pop("metrics") | row
        for row in result_rows(results, points)
    ]
    return pd.DataFrame(rows, columns=None if rows else names)
