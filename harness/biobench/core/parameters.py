"""A component's parameters: the annotated arguments of its constructor."""

import inspect
import json
from annotationlib import Format, ForwardRef
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError

from biobench.core.digests import digest, file_sha256, object_digest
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
                is_word = value.lower() in ("true", "false")
                value = None if value == "None" else json.loads(value.lower() if is_word else value)
        if isinstance(self.default, tuple | list) and isinstance(value, int | float):
            raise InputError(
                f"{name} takes several numbers, but a list of them is a sweep; write [(1, 2)] in "
                "Python, and [[1, 2]] in a suite"
            )
        try:
            converted = adapter.validate_python(value)
        except ValidationError as error:
            raise InputError(f"{name}={value}: {error.errors()[0]['msg'].lower()}") from None
        if isinstance(converted, Path):
            converted = converted.expanduser().absolute()
            if not converted.exists():
                raise InputError(f"{name}={value}: no such file or folder")
        return converted


def signature_of(target: Any) -> inspect.Signature:
    """Its annotations may name what is imported only for a type checker."""
    try:
        return inspect.signature(target, eval_str=True)
    except NameError:
        return inspect.signature(target, annotation_format=Format.FORWARDREF)


def _is_unresolved(annotation: Any) -> bool:
    parts = [part for part in get_args(annotation) if not isinstance(part, str)]
    return isinstance(annotation, str | ForwardRef) or any(map(_is_unresolved, parts))


def parameters_of(target: Any) -> dict[str, Parameter]:
    found = {}
    for name, argument in signature_of(target).parameters.items():
        if argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD):
            annotation, default = argument.annotation, argument.default
            if _is_unresolved(annotation):  # it may be a Path, whose content has to be recorded
                raise InputError(
                    f"the type of the parameter {name} is unknown when the method runs; import "
                    "what its annotations name outside `if TYPE_CHECKING`"
                )
            if annotation is argument.empty:
                annotation = type(default) if isinstance(default, int | float | str) else Any
            found[name] = Parameter(annotation, default)
    return found


def check_parameters(component: Any) -> None:
    """Raise `InputError` if a component holds a value that its annotations do not allow.

    A run checks the settings itself. This is for a component that is also used on its own.

    Args:
        component: An object that keeps each argument of its constructor under the same name.

    Examples:
        >>> class Nearest:
        ...     def __init__(self, k: biobench.Count = 1):
        ...         self.k = k
        >>> biobench.check_parameters(Nearest(k=0))
        Traceback (most recent call last):
        biobench.core.errors.InputError: k=0...
    """
    for name, parameter in parameters_of(type(component)).items():
        parameter.convert(name, getattr(component, name))


@dataclass(frozen=True)
class OwnDefault:
    """Stands for a default that is an object, which the component gets from its own code."""

    text: Any  # as it is recorded


def is_plain(value: Any) -> bool:
    """Whether `recorded` says all that there is to say about it."""
    if type(value) in (list, tuple):
        return all(map(is_plain, value))
    if type(value) is dict:
        return all(isinstance(key, str) and is_plain(item) for key, item in value.items())
    is_exact = type(value) in (bool, int, float, str, OwnDefault)
    return value is None or is_exact or isinstance(value, Path)


def as_default(value: Any) -> Any:
    if is_plain(value) or value is inspect.Parameter.empty:
        return value
    if isinstance(value, tuple | list):
        return OwnDefault([recorded(as_default(item)) for item in value])
    return OwnDefault(value if isinstance(value, int | float | str) else _name(value))


def recorded(value: Any) -> Any:
    """The value as JSON for a result or a cache key. A `Path` stands for its name and content."""
    if isinstance(value, Path):
        if value.is_file():
            return f"{value.name}@{file_sha256(value)}"
        files = sorted(path for path in value.rglob("*") if path.is_file())
        content = [(path.relative_to(value).as_posix(), file_sha256(path)) for path in files]
        return f"{value.name}@{digest(content or str(value))}"
    if isinstance(value, OwnDefault):
        return value.text
    if isinstance(value, str):
        # A result holds no absolute path.
        is_located = Path(value).is_absolute() and Path(value).name
        return f"{Path(value).name}@{digest(value)}" if is_located else value
    if isinstance(value, tuple | list):
        return [recorded(item) for item in value]
    if isinstance(value, dict) and is_plain(value):
        return {key: recorded(item) for key, item in value.items()}
    if value is None or isinstance(value, int | float):
        return value
    return f"{_name(value)}@{object_digest(value)}"


def _name(value: Any) -> str:
    text = getattr(value, "__qualname__", None) or repr(value)
    is_unreadable = " at 0x" in text or "\n" in text
    return type(value).__name__ if is_unreadable else text.rpartition("<locals>.")[2]


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation, config={"arbitrary_types_allowed": True, "allow_inf_nan": False})
