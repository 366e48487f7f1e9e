"""A component's parameters: the annotated arguments of its constructor."""

import inspect
import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from biobench.core.digests import digest, file_sha256
from biobench.core.errors import InputError

# The run sets these for every component that takes them.
FROM_THE_RUN = ("random_state", "device")


@dataclass(frozen=True)
class Parameter:
    annotation: Any
    default: Any

    def convert(self, name: str, value: Any) -> Any:
        """`value`, which may be text from the command line, as the declared type."""
        adapter = _adapter(self.annotation)
        if isinstance(value, str) and value.casefold() == "none" and self.default is None:
            return None
        if isinstance(value, str) and self.annotation is Any:
            with suppress(ValueError, RecursionError):
                value = None if value == "None" else json.loads(value.lower())
        try:
            converted = adapter.validate_python(value)
        except ValidationError as error:
            raise InputError(f"{name}={value}: {error.errors()[0]['msg'].lower()}") from None
        if isinstance(converted, Path):
            converted = converted.expanduser().absolute()
            if not converted.exists():
                raise InputError(f"{name}={value}: no such file or folder")
        return converted


def parameters_of(target: Any) -> dict[str, Parameter]:
    found = {}
    for name, argument in inspect.signature(target, eval_str=True).parameters.items():
        if argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD):
            annotation, default = argument.annotation, argument.default
            if annotation is argument.empty:
                annotation = type(default) if isinstance(default, int | float | str) else Any
            found[name] = Parameter(annotation, default)
    return found


def check_parameters(component: Any) -> None:
    """Raise InputError if a component that is used on its own holds a value outside its type."""
    for name, parameter in parameters_of(type(component)).items():
        parameter.convert(name, getattr(component, name))


def recorded(value: Any) -> Any:
    """The value as JSON for a result or a cache key. A path stands for its name and content."""
    if isinstance(value, Path):
        if value.is_file():
            return f"{value.name}@{file_sha256(value)}"
        files = sorted(path for path in value.rglob("*") if path.is_file())
        content = [(path.relative_to(value).as_posix(), file_sha256(path)) for path in files]
        return f"{value.name}@{digest(content or str(value))}"
    if isinstance(value, str):
        exists = os.path.exists(value)  # noqa: PTH110, as Path.exists raises on a long string
        is_path = Path(value).is_absolute() or (exists and re.search(r"[./\\]", value))
        return recorded(Path(value).absolute()) if is_path else value
    if isinstance(value, tuple | list):
        return [recorded(item) for item in value]
    if value is None or isinstance(value, int | float):
        return value
    return getattr(value, "__qualname__", None) or repr(value)


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation, config={"arbitrary_types_allowed": True, "allow_inf_nan": False})
