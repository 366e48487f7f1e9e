"""The table of trials in `scores.parquet`."""

from pathlib import Path

import pandas as pd
import pyarrow.parquet

from biobench.core.errors import InputError, describe
from biobench.protocols.record import ProtocolRecord
from biobench.protocols.table import MAX_TRIALS, NAME_COLUMNS, lacking_trials


def read_trials(path: Path, protocol: ProtocolRecord) -> pd.DataFrame:
    """The table, once it is known to have the columns and trials that its protocol needs."""
    kinds = dict.fromkeys(NAME_COLUMNS, "O") | {"genuine": "b", "score": "f"}
    if protocol.has_folds:
        kinds |= {"fold": "i", "threshold": "f"}
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            if file.metadata.num_rows > MAX_TRIALS:
                raise InputError(f"it has more than {MAX_TRIALS:,} trials")
            trials = file.read(use_threads=False).to_pandas(ignore_metadata=True)
        if protocol.has_ranks and "gallery" in trials:
            kinds["gallery"] = "i"
        if {name: column.dtype.kind for name, column in trials.items()} != kinds:
            raise InputError(f"its columns are not {', '.join(kinds)}, with their types")
        for name in NAME_COLUMNS:
            if not all(isinstance(value, str) for value in trials[name].unique()):
                raise InputError(f"a {name} is missing, or is not text")
        if cause := lacking_trials(trials, protocol):
            raise InputError(cause)
    except (OSError, ValueError, TypeError, pyarrow.ArrowException) as error:
        raise InputError(f"cannot read {path}: {describe(error)}") from None
    return trials
