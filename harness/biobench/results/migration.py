"""Brings the `result.json` of an earlier format to today's. No stored file is changed."""

from typing import Any

from biobench.core.errors import InputError
from biobench.results.records import FORMAT_VERSION


def migrated(content: dict[str, Any]) -> dict[str, Any]:
    if content["format_version"] > FORMAT_VERSION:
        raise InputError("a newer biobench wrote it; upgrade to read it")
    return _from_format_1(content) if content["format_version"] == 1 else content


def _from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """It had two engines, and left all of this to follow from the engine's name."""
    has_folds = content["protocol"]["engine"] == "pair-folds"
    implied = {
        "headline": "accuracy" if has_folds else "eer",
        "has_folds": has_folds,
        "has_ranks": not has_folds,
        "dev_folds": {},
        "shares_people_with": [],
    }
    return content | {"protocol": content["protocol"] | implied, "title": ""}
