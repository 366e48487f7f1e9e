"""The stored result: a folder with `result.json`, a table of trials, and perhaps `dev.parquet`."""

import json
import shutil
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pandas as pd
from pydantic import ValidationError

from biobench.core.contracts import Array
from biobench.core.errors import InputError, describe, warn, writing
from biobench.core.names import slug
from biobench.results.migration import migrated
from biobench.results.records import TABLE_NAMES, Record
from biobench.results.trials import read_dev_trials, read_summary, read_trials

MAX_RECORD_BYTES = 200_000_000


@dataclass(frozen=True)
class Result:
    """One system's stored scores on one protocol, as `load_result` returns them.

    Attributes:
        folder: Where it is stored.
        record: What its result.json holds, such as `label`, `protocol`, `parameters` and `metrics`.
    """

    folder: Path
    record: Record

    def trials(self) -> pd.DataFrame:
        """Read every trial that is reported, with its score, which is NaN if the trial failed.

        Raises:
            InputError: If the result is a summary; see `kept_trials`.

        Examples:
            >>> table = biobench.run("synthetic-gallery", "hog", jobs=0)
            >>> trials = biobench.load_result(table.folder[0]).trials()
            >>> trials[["reference", "probe", "genuine"]].head(2)
               reference     probe  genuine
            0  g00/front  g00/left     True
            1  g01/front  g00/left    False
        """
        if self.record.is_summary:
            raise InputError(
                f"{self.folder} is a summary, which lacks most impostor scores; run it with "
                "--keep-scores to store all, or read those that it has with Result.kept_trials()"
            )
        return self.kept_trials()

    def kept_trials(self) -> pd.DataFrame:
        """Read the trials that are stored, which are all of them unless the result is a summary.

        A summary has the column `count`, for how many trials each row stands for. `all_figures`,
        `estimate_figures`, `assess` and `Scores.of` take that into account; other code has to.

        Examples:
            >>> table = biobench.run("synthetic-gallery", "hog", jobs=0)
            >>> len(biobench.load_result(table.folder[0]).kept_trials())
            300
        """
        read = read_summary if self.record.is_summary else read_trials
        return read(self.folder / self.record.table_name, self.record.protocol)

    def dev_trials(self) -> pd.DataFrame | None:
        """Read the trials that set the thresholds, or return None if the protocol has none.

        With folds, all of them are listed for each fold.

        Examples:
            >>> table = biobench.run("synthetic-gallery", "hog", jobs=0)
            >>> biobench.load_result(table.folder[0]).dev_trials() is None
            True
        """
        protocol = self.record.protocol
        return (
            read_dev_trials(self.folder / "dev.parquet", protocol) if protocol.dev_sha256 else None
        )


@dataclass(frozen=True)
class Scored:
    """The tables of a result."""

    trials: pd.DataFrame
    dev: pd.DataFrame | None = None

    @property
    def scores(self) -> list[Array]:
        return [own["score"].to_numpy() for own in (self.trials, self.dev) if own is not None]


def store(out: Path, key: str, record: Record, scored: Scored) -> Result:
    """Write the result whole or not at all. A folder that is there already is never touched."""
    parent, degradation = out / slug(record.protocol.name), record.protocol.degradation
    name = slug(record.label) + (f"-{slug(degradation.condition)}" if degradation else "")
    partial = parent / f".partial-{uuid.uuid4().hex}"
    try:
        for attempt in count(1):
            folder = parent / f"{name}-{key[:10]}{f'-{attempt}' * (attempt > 1)}"
            if not folder.exists():
                if not partial.exists():
                    with writing(folder):
                        _write(partial, record, scored)
                try:
                    return Result(partial.rename(folder), record)
                except OSError:
                    if not folder.exists():  # otherwise another run was first
                        raise
            if same := _same(folder, record, scored):
                return same
        raise AssertionError("unreachable")
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def load_result(folder: str | Path) -> Result:
    """Read one stored result.

    Args:
        folder: The folder that holds its result.json. The table of `run` has it in `folder`.

    Raises:
        InputError: If the folder holds no result that can be read.

    Examples:
        >>> table = biobench.run("synthetic-gallery", "hog", jobs=0)
        >>> biobench.load_result(table.folder[0]).record.label
        'hog'
    """
    folder = Path(folder)
    try:
        if (folder / "result.json").stat().st_size > MAX_RECORD_BYTES:
            raise InputError(f"result.json is larger than {MAX_RECORD_BYTES // 10**6} MB")
        content = migrated(json.loads((folder / "result.json").read_bytes()))
        record = Record.model_validate(content)
        if not (folder / record.table_name).is_file():
            raise InputError(f"{record.table_name} is missing")
        if "all" not in record.metrics:
            raise InputError("it has no figures")
        return Result(folder, record)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg'].lower()}"
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        cause = describe(error)
    raise InputError(f"cannot read the result in {folder}: {cause}")


def result_folders(folders: Iterable[str | Path]) -> list[Path]:
    """Each folder, in or below `folders`, that holds a file of a result."""
    found = {}
    for folder in map(Path, folders):
        if not folder.is_dir():
            raise InputError(f"no folder {folder}")
        for file in sorted(f for name in ("result.json", *TABLE_NAMES) for f in folder.rglob(name)):
            if not file.parent.name.startswith(".partial-"):
                found[file.parent.resolve()] = file.parent
    return list(found.values())


def load_results(folders: Iterable[str | Path]) -> list[Result]:
    """Read all results in or below some folders. One that cannot be read is named in a warning.

    Args:
        folders: Where to look.

    Examples:
        >>> _ = biobench.run("synthetic-gallery", "hog", jobs=0)
        >>> [result.record.label for result in biobench.load_results(["results"])]
        ['hog']
    """
    results = []
    for folder in result_folders(folders):
        try:
            results.append(load_result(folder))
        except InputError as error:
            warn(str(error))
    return results


def _write(folder: Path, record: Record, scored: Scored) -> None:
    folder.mkdir(parents=True)
    for name, trials in ((record.table_name, scored.trials), ("dev.parquet", scored.dev)):
        if trials is not None:
            trials.to_parquet(folder / name, index=False, compression="zstd")
    (folder / "result.json").write_text(record.model_dump_json(indent=1) + "\n", "utf-8")


def _same(folder: Path, record: Record, scored: Scored) -> Result | None:
    """The result in `folder`, if it differs at most in when, where and how fast it was made."""
    incidental = {"created", "origin", "versions", "hardware", "cost", "seconds"}
    try:
        old = load_result(folder)
        stored, new = (each.model_dump_json(exclude=incidental) for each in (old.record, record))
        if stored != new or not old.kept_trials().equals(scored.trials):
            return None
        dev = old.dev_trials()
        return old if dev is None or scored.dev is None or dev.equals(scored.dev) else None
    except OSError, ValueError:
        return None
