"""The tables of trials in `scores.parquet` or `summary.parquet`, and `dev.parquet`."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import pyarrow.parquet
from annotated_types import Len
from pydantic import BaseModel, Field

from biobench.core.contracts import Array
from biobench.core.errors import InputError, describe
from biobench.evaluation.weights import IMPOSTOR_TOTALS, RESAMPLES
from biobench.protocols.census import MAX_SUMMARISED
from biobench.protocols.record import ProtocolRecord
from biobench.protocols.table import (
    MAX_TRIALS,
    NAME_COLUMNS,
    lacking_dev_trials,
    lacking_trials,
    trials_digest,
)

_KINDS = dict.fromkeys(NAME_COLUMNS, "O") | {"genuine": "b", "score": "f"}


class _Totals(BaseModel):
    draws: str
    totals: dict[
        str,
        Annotated[list[Annotated[int, Field(ge=0, le=10**15)]], Len(1 + RESAMPLES, 1 + RESAMPLES)],
    ]


def read_trials(path: Path, protocol: ProtocolRecord) -> pd.DataFrame:
    """The table, once it is known to have the columns and trials that its protocol needs."""
    kinds = _KINDS | ({"fold": "i", "threshold": "f"} if protocol.has_folds else {})
    return _read(path, kinds, protocol.has_ranks, lambda own: lacking_trials(own, protocol))


def read_summary(path: Path, protocol: ProtocolRecord) -> pd.DataFrame:
    def fault(summary: pd.DataFrame) -> str | None:
        counts = summary["count"]
        is_idle = (counts == 0) & summary["score"].notna()
        if (
            not counts.between(0, MAX_SUMMARISED).all()
            or counts.astype(float).sum() > MAX_SUMMARISED
        ):
            return "a count is negative, or too large"
        if is_idle.any() or (counts[summary["genuine"]] != 1).any():
            return "a genuine trial does not count once, or a trial with a score does not count"
        if IMPOSTOR_TOTALS in summary.attrs:
            _Totals.model_validate_json(summary.attrs[IMPOSTOR_TOTALS])
        return lacking_trials(summary[counts > 0], protocol)

    return _read(path, _KINDS | {"count": "i"}, protocol.has_ranks, fault)


def read_dev_trials(path: Path, protocol: ProtocolRecord) -> pd.DataFrame:
    def fault(dev: pd.DataFrame) -> str | None:
        is_other = trials_digest(dev) != protocol.dev_sha256
        return "it lacks the trials that result.json names" if is_other else lacking_dev_trials(dev)

    return _read(path, _KINDS | ({"fold": "i"} if protocol.has_folds else {}), False, fault)


def scores_sha256(scores: Array) -> str:
    """Return the SHA-256 checksum of an array of scores, in hexadecimal.

    Args:
        scores: The scores. Their order and their dtype both count.

    Examples:
        >>> import numpy as np
        >>> scores = np.array([0.9, 0.2])
        >>> biobench.scores_sha256(scores) == biobench.scores_sha256(scores[::-1])
        False
    """
    return hashlib.sha256(np.ascontiguousarray(scores).data).hexdigest()


def _read(
    path: Path,
    kinds: dict[str, str],
    has_ranks: bool,
    fault: Callable[[pd.DataFrame], str | None],
) -> pd.DataFrame:
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            if file.metadata.num_rows > MAX_TRIALS:
                raise InputError(f"it has more than {MAX_TRIALS:,} trials")
            trials = file.read(use_threads=False).to_pandas(ignore_metadata=True)
            trials.attrs = json.loads((file.metadata.metadata or {}).get(b"PANDAS_ATTRS", "{}"))
        if has_ranks and "gallery" in trials:
            kinds = kinds | {"gallery": "i"}
        if {name: column.dtype.kind for name, column in trials.items()} != kinds:
            raise InputError(f"its columns are not {', '.join(kinds)}, with their types")
        for name in NAME_COLUMNS:
            if not all(isinstance(value, str) for value in trials[name].unique()):
                raise InputError(f"a {name} is missing, or is not text")
        if cause := fault(trials):
            raise InputError(cause)
    except (OSError, ValueError, TypeError, pyarrow.ArrowException) as error:
        raise InputError(f"cannot read {path}: {describe(error)}") from None
    return trials
