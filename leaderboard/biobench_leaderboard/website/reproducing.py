"""The command that makes a result again, and what it needs."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from biobench import Record
from biobench_leaderboard.entries import Entry
from biobench_leaderboard.website.catalogue import Catalogue

_TABLES = (".npz", ".npy", ".parquet")
_FROM_PYTHON = (
    "It was given to biobench.run in Python as an object, or with one as a setting, so no command "
    "can make it again. It needs the script that did that."
)


@dataclass(frozen=True)
class Reproduction:
    command: str  # empty if there can be none
    needs: list[str]


def reproduction(entry: Entry, catalogue: Catalogue) -> Reproduction:
    record = entry.result.record
    if record.fused_from:
        command = shlex.join(["biobench", "fuse", *record.fused_from, *_fuser(record)])
        return Reproduction(command, ["Run it in the folder that holds those results."])
    values = [*record.settings.values(), *(v for own in record.choices.values() for v in own)]
    is_passed = any(component.distribution == "python" for component in record.components)
    if is_passed or not all(_can_be_typed(value, record) for value in values):
        return Reproduction("", [_FROM_PYTHON])

    target, needs = _target(record, catalogue)
    if any(component.kind == "imported" for component in record.components):
        words = ["biobench", "import", *target, "SCORES.csv", "-s", record.system]
        return Reproduction(shlex.join(words), [*needs, "SCORES.csv is the system's own scores."])
    words = ["biobench", "run", *target, "-s", _system(record)]
    plugins = [path for own in (entry, *entry.degraded) for path in _plugins(own.result.record)]
    for path in dict.fromkeys(plugins):
        words += ["--plugin", path]
    for name, value in record.settings.items():
        words += ["--set", f"{name}={_typed(value, record)}"]
    for name, own in record.choices.items():
        words += ["--choose", f"{name}={','.join(_typed(value, record) for value in own)}"]
    for protocol in (each.result.record.protocol for each in (entry, *entry.degraded)):
        if protocol.degradation:
            words += ["--degrade", protocol.degradation.condition.removesuffix(" detected again")]
    words += ["--seed", str(record.seed)] * bool(record.seed)

    files = [*plugins, *(_typed(value, record) for value in values if _file_name(value))]
    files += [_table_of(c.name, c.distribution, record) for c in record.components if _is_table(c)]
    files += [target[0]] * (target[0] != record.protocol.name)
    return Reproduction(shlex.join(words), [*needs, *_needs(record, list(dict.fromkeys(files)))])


def _target(record: Record, catalogue: Catalogue) -> tuple[list[str], list[str]]:
    """The protocol and its data as words, and what they need."""
    protocol, origin, needs = record.protocol, record.origin, []
    target = (origin and origin.protocol_file) or protocol.name
    if not origin and not catalogue.about("protocol", protocol.name):
        target += ".toml" * (protocol.dataset != "files")  # as format 1 does not say
    if origin and origin.data:
        needs.append(f"It needs the data in {origin.data}.")
        return [target, "--data", f"{protocol.dataset}={origin.data}"], needs
    if protocol.dataset == "synthetic":
        return [target], needs
    if protocol.dataset == "files":
        return [target], ["It needs the list's images beside the list, or --data files=FOLDER."]
    needs.append(f"Replace PATH by the place of your copy of the dataset {protocol.dataset}.")
    return [target, "--data", f"{protocol.dataset}=PATH"], needs


def _needs(record: Record, files: list[str]) -> Iterator[str]:
    if files:
        yield f"It needs these files, from the folder in which you run it: {', '.join(files)}."
    if record.origin and record.origin.elsewhere:
        yield f"Give the whole path of {', '.join(record.origin.elsewhere)}, which lay elsewhere."
    others = {
        c
        for c in _distributions(record)
        if c.partition("==")[0] not in ("biobench", "scikit-learn")
    }
    if others:
        yield f"Install this first: pip install {shlex.join(sorted(others))}"


def _distributions(record: Record) -> list[str]:
    own = [f"{c.distribution}=={c.version}" for c in record.components if c.version]
    return own + (record.origin.packages if record.origin else [])


def _plugins(record: Record) -> list[str]:
    if record.origin:
        return record.origin.plugins
    return [c.distribution for c in record.components if c.distribution.endswith(".py")]


def _system(record: Record) -> str:
    tables = {
        c.name: _table_of(c.name, c.distribution, record) for c in record.components if _is_table(c)
    }
    system = re.sub(r"[^+,]+", lambda stage: tables.get(stage[0], stage[0]), record.system)
    return f"{record.title}={system}" if record.title else system


def _fuser(record: Record) -> list[str]:
    fuser = record.components[-1].name if record.components else "weighted"
    return ["--fuser", fuser] * (fuser != "weighted") + ["--name", record.title] * bool(
        record.title
    )


def _is_table(component: Any) -> bool:
    return component.distribution.lower().endswith(_TABLES)


def _table_of(name: str, file: str, record: Record) -> str:
    return record.origin.files.get(name, file) if record.origin else file


def _file_name(value: Any) -> str:
    """Empty unless the value stands for a file or an object, which are recorded by a digest."""
    found = re.fullmatch(r"(.*)@[0-9a-f]{64}", str(value))
    return found[1] if found else ""


def _can_be_typed(value: Any, record: Record) -> bool:
    if name := _file_name(value):
        return bool(PurePosixPath(name).suffix or (record.origin and value in record.origin.files))
    return not isinstance(value, list | dict) and "," not in str(value)


def _typed(value: Any, record: Record) -> str:
    files = record.origin.files if record.origin else {}
    return files.get(str(value)) or _file_name(value) or str(value)
