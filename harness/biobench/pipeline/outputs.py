"""Holds components to their contracts."""

from collections.abc import Mapping
from typing import Any

from biobench.core.contracts import Array, Template
from biobench.core.errors import ComponentError
from biobench.core.vectors import as_array


def checked_template(template: Any) -> Template:
    if not isinstance(template, Mapping):
        raise ComponentError(f"its template is a {type(template).__name__}, not a dict of arrays")
    arrays = {name: as_array(array) for name, array in template.items()}
    for name, array in arrays.items():
        if array.dtype.hasobject or not isinstance(name, str):
            raise ComponentError(f"its template's {name!r} is not an array of numbers with a name")
    return arrays


def checked(output: Any, shape: tuple[int | None, ...]) -> Array:
    """A component's output as an array of numbers; None in `shape` allows any length but 0."""
    array = as_array(output)
    fits = array.ndim == len(shape) and all(
        found == wanted or (wanted is None and found > 0)
        for found, wanted in zip(array.shape, shape, strict=True)
    )
    if not fits or array.dtype.kind not in "biuf":
        wanted = str(shape).replace("None", "d")
        raise ComponentError(f"it returned {array.dtype} {array.shape}, not numbers {wanted}")
    return array
