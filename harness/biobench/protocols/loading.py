"""Reads a protocol or a suite: by its name, from a TOML file, or from a bare list of trials."""

import inspect
import os
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError, create_model

from biobench.components.registry import registry
from biobench.core.errors import InputError, unknown
from biobench.core.parameters import parameters_of
from biobench.protocols.schema import LIST_ENGINE, Protocol, ProtocolKeys, Suite

MAX_BYTES = 1 << 20
MAX_EXTENDS = 10
_FOR_A_BARE_LIST = {"engine": LIST_ENGINE, "dataset": "files"}
_OF_THE_TRIALS = {"engine", "dataset", "published", "dev_subjects", "dev_trials", "distractors"}
_KEEPS_THE_TRIALS = ProtocolKeys.model_fields.keys() - _OF_THE_TRIALS


def load(target: str | Path, beside: Path = Path(), depth: int = 0) -> Protocol | Suite:
    path = locate(target, beside)
    if path.suffix.casefold() == ".toml":
        keys = {"name": path.stem} | read_toml(path)
    else:  # with its suffix, or lfw.bin would pass for the protocol lfw
        keys = {"name": path.name, "trials": path.name} | _FOR_A_BARE_LIST
    if "extends" in keys:
        if depth == MAX_EXTENDS:
            raise InputError(f"{path}: 'extends' goes in a circle, or over {MAX_EXTENDS} deep")
        keys = _extended(load_protocol(str(keys.pop("extends")), path.parent, depth + 1), keys)
    return _validated(Suite, keys, path) if "runs" in keys else _protocol(keys, path)


def load_protocol(target: str | Path, beside: Path = Path(), depth: int = 0) -> Protocol:
    loaded = load(target, beside, depth)
    if isinstance(loaded, Suite):
        raise InputError(f"'{target}' is a suite, and a protocol is needed here")
    return loaded


def locate(target: str | Path, beside: Path = Path()) -> Path:
    path = beside / os.path.expanduser(target)  # noqa: PTH111, as pathlib raises on odd names
    if isinstance(target, Path) or set(target) & set("./\\"):  # no component's name has these
        return path
    try:
        return Path(registry().find(target, "protocol", "suite").component.target)
    except InputError:
        if os.path.isfile(path):  # noqa: PTH113
            return path  # Kaldi calls its list just "trials"
        raise


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError("larger than 1 MB")
        return tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: TOML has to be saved as UTF-8") from None
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from None


def _extended(parent: Protocol, keys: dict[str, Any]) -> dict[str, Any]:
    own = {name: value for name, value in parent if value is not None and name != "file"}
    inherited = own.pop("engine_keys") | own
    if keys.keys() - _KEEPS_THE_TRIALS:
        inherited.pop("published", None)
    for name, value in keys.items():
        table = inherited.get(name)
        if isinstance(table, BaseModel) and isinstance(value, dict):
            value = table.model_dump(exclude_none=True, exclude_unset=True) | value
        inherited[name] = value
    return inherited


def _protocol(keys: dict[str, Any], path: Path) -> Protocol:
    try:
        entry = registry().find(str(keys.get("engine", "")), "engine")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    engine = entry.load()
    defaults = {"classifier": getattr(engine, "classifier", "cosine")}
    checked = _validated(_keys_of(engine), defaults | keys | {"engine": entry.component.name}, path)
    common, own = {}, {}
    for name, value in checked:
        if isinstance(value, Path):
            value = (path.parent / value.expanduser()).absolute()
        if name in ProtocolKeys.model_fields:
            common[name] = value
        elif name in keys:
            own[name] = value
    return Protocol(**common, engine_keys=own, file=path.absolute())


@cache
def _keys_of(engine: Any) -> type[BaseModel]:
    """The engine fills in its own defaults, so here a key only has to be optional."""
    fields: dict[str, Any] = {
        name: (parameter.annotation, ... if parameter.default is inspect.Parameter.empty else None)
        for name, parameter in parameters_of(engine).items()
    }
    return create_model("Keys", __base__=ProtocolKeys, **fields)


def _validated(model: type[BaseModel], keys: dict[str, Any], path: Path) -> Any:
    try:
        return model.model_validate(keys, context={"folder": path.parent})
    except ValidationError as error:
        raise InputError(f"{path}: {_explain(error, model)}") from None


def _explain(error: ValidationError, model: type[BaseModel]) -> str:
    # A misspelt key is also a missing one, and says more.
    first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    keys = [key for key in first["loc"] if isinstance(key, str)]
    if first["type"] != "extra_forbidden":
        return f"{'.'.join(keys)}: {first['msg'].removeprefix('Value error, ')}"
    for key in keys[:-1]:
        declared: Any = model.model_fields[key].annotation  # a table, perhaps optional or in a list
        model = next(t for t in (declared, *get_args(declared)) if hasattr(t, "model_fields"))
    return str(unknown("key", keys[-1], model.model_fields))
