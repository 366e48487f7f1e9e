"""What can be set in a system's components, and the values that a user gives."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Annotated, Any

from annotated_types import Ge

from biobench.components.memory import remembered_json
from biobench.components.registry import Registered
from biobench.core.contracts import Steps
from biobench.core.errors import ComponentError, InputError, describe, unknown
from biobench.core.parameters import Parameter, parameters_of

_CROSSFIT = Parameter(Annotated[int, Ge(0)], 2)

Declared = tuple[dict[str, Parameter], dict[str, Parameter]]


def as_sweeps(settings: Mapping[str, Any]) -> dict[str, list[Any]]:
    """A list of values for each dotted name. TOML reads `dmml.k = 3` as a table in a table."""
    sweeps: dict[str, list[Any]] = {}
    for name, value in settings.items():
        if isinstance(value, Mapping):
            sweeps |= as_sweeps({f"{name}.{key}": inner for key, inner in value.items()})
        else:
            plain = value.tolist() if hasattr(type(value), "tolist") else value
            sweeps[name] = list(plain) if isinstance(plain, list | tuple | range) else [plain]
            if not sweeps[name]:
                raise InputError(f"setting '{name}' has no value")
    return sweeps


def check_settings(settings: Mapping[str, Any], entries: Sequence[Registered]) -> None:
    """Refuse a setting that concerns none of the run's components."""
    kinds = {entry.component.kind for entry in entries}
    owners = {entry.component.name for entry in entries}
    steps = [f"steps.{name}" for name in parameters_of(Steps)] * ("extractor" in kinds)
    steps += ["steps.crossfit"] * ("learner" in kinds)
    for setting in settings:
        owner, dot, _ = setting.partition(".")
        if not dot:
            raise InputError(f"setting '{setting}' names no component; write it like dmml.k=5")
        if owner == "steps" and setting not in steps:
            raise unknown("parameter", setting, steps)
        if owner not in owners | {"steps"}:
            raise InputError(
                f"setting '{setting}': {unknown('component of this run', owner, owners)}"
            )


def declared_parameters(entry: Registered) -> Declared:
    """The component's own parameters, and those of the harness's steps around it."""
    target = entry.load()
    try:
        steps = (
            getattr(target, "steps", Steps()) if entry.component.kind == "extractor" else Steps()
        )
        return parameters_of(target), _steps(entry, asdict(steps))
    except Exception as error:
        raise ComponentError(f"'{entry.component.name}': {describe(error)}") from error


def _steps(entry: Registered, defaults: Mapping[str, Any]) -> dict[str, Parameter]:
    if entry.component.kind == "extractor":
        return {k: replace(v, default=defaults[k]) for k, v in parameters_of(Steps).items()}
    return {"crossfit": _CROSSFIT} if entry.component.kind == "learner" else {}


def declared_defaults(entry: Registered) -> Declared:
    """The same without the types of its own parameters, which spares loading a built-in."""

    def as_json() -> Any:
        found = [{k: v.default for k, v in each.items()} for each in declared_parameters(entry)]
        return None if inspect.Parameter.empty in found[0].values() else found

    known = entry.own_package and remembered_json(entry.own_package, entry.component.name, as_json)
    if not known:
        return declared_parameters(entry)
    return {k: Parameter(Any, v) for k, v in known[0].items()}, _steps(entry, known[1])
