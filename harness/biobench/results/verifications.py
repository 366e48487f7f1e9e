"""What `verify --record` found. It is kept apart from the results, which anybody may submit."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from biobench.core.digests import digest, file_sha256
from biobench.core.errors import InputError, writing
from biobench.results.records import TABLE_NAMES

Status = Literal["passed", "FAILED", "not checked"]
Extent = Literal["rerun", "not rerun", "no", "FAILED"]


class Verification(BaseModel):
    result: str  # its protocol's folder and its own, for the reader
    date: str
    checks: dict[str, Status]


class Verifications(BaseModel):
    """By the digest of a result's files, so that any edit to those leaves it unchecked."""

    results: dict[str, Verification] = Field(default_factory=dict)

    @classmethod
    def read(cls, path: str | Path) -> Verifications:
        try:
            return cls.model_validate({"results": json.loads(Path(path).read_bytes())["results"]})
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        except ValidationError, ValueError, LookupError, TypeError, RecursionError:
            raise InputError(f"{path} was not written by biobench verify --record") from None

    def write(self, path: Path) -> None:
        ordered = dict(sorted(self.results.items(), key=lambda each: each[1].result))
        lines = [f'"{key}": {each.model_dump_json()}' for key, each in ordered.items()]
        partial = path.with_name(f".{path.name}.partial")
        with writing(path):
            partial.write_text('{"results": {\n' + ",\n".join(lines) + "\n}}\n", "utf-8")
            partial.replace(path)

    def add(self, folder: Path, checks: Mapping[str, Status]) -> None:
        """A run without the data does not take back what an earlier one with the data found."""
        if not (key := _digest_of(folder)):
            return
        found = dict(checks)
        if earlier := self.results.get(key):
            # Only a rerun shows that the data is right after all.
            unknown = "passed" if found.get("scores") == "passed" else "not checked"
            found |= {
                k: v for k, v in earlier.checks.items() if found.get(k, unknown) == "not checked"
            }
            if found == earlier.checks:
                return
        name, today = "/".join(folder.resolve().parts[-2:]), datetime.now(UTC).date().isoformat()
        self.results[key] = Verification(result=name, date=today, checks=found)

    def extent(self, folder: Path) -> Extent:
        """How far a result was checked."""
        if not (found := self.results.get(_digest_of(folder))):
            return "no"
        if "FAILED" in found.checks.values():
            return "FAILED"
        return "rerun" if found.checks.get("scores") == "passed" else "not rerun"


def _digest_of(folder: Path) -> str:
    try:
        # git may change the ends of lines.
        record = (folder / "result.json").read_bytes().replace(b"\r\n", b"\n")
        tables = [file for name in (*TABLE_NAMES, "dev.parquet") for file in folder.glob(name)]
        return digest(record, *map(file_sha256, tables))
    except OSError:
        return ""
