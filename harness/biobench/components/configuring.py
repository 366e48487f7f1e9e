"""From a system's components and its settings to stages with all their parameters."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from biobench.components.embeddings import TableIn
from biobench.components.memory import remembered_json
from biobench.components.objects import InSession
from biobench.components.registry import Registered, registry
from biobench.components.settings import Declared, declared_defaults, declared_parameters
from biobench.components.sources import self_contained_digest
from biobench.components.systems import Stage, System
from biobench.core import devices
from biobench.core.contracts import Provenance, Steps, View
from biobench.core.digests import digest
from biobench.core.errors import ComponentError, InputError, describe, unknown
from biobench.core.parameters import FROM_THE_RUN, as_default, is_plain, recorded

MAX_SWEEP = 10_000

SourceOf = Callable[[Registered], str]
_Sweeps = dict[tuple[str, str], tuple[str, list[Any]]]


def configure(
    name: str,
    entries: Sequence[Registered],
    settings: Mapping[str, Sequence[Any]],
    from_the_run: Mapping[str, Any],
    source_of: SourceOf = Registered.source_digest,
) -> list[System]:
    """One system for each combination of the settings that concern these components."""
    owners = {setting.partition(".")[0] for setting in settings}
    declared = {}
    for entry in entries:
        is_set = entry.component.name in owners
        declared[entry.component.name] = (declared_parameters if is_set else declared_defaults)(
            entry
        )
    sweeps = _sweeps(settings, declared)
    axes = dict(sweeps.values())
    if math.prod(map(len, axes.values())) > MAX_SWEEP:
        raise InputError(f"the settings make more than {MAX_SWEEP:,} systems out of '{name}'")

    systems = []
    for combination in itertools.product(*axes.values()):
        chosen = dict(zip(axes, combination, strict=True))
        stages, changed = [], {}
        for entry in entries:
            owner = entry.component.name
            own, steps = declared[owner]
            values = {}
            for key, parameter in (steps | own).items():
                values[key] = from_the_run.get(key, as_default(parameter.default))
                if (owner, key) in sweeps:
                    setting = sweeps[owner, key][0]
                    # To scikit-learn, 1 and 1.0 are different settings.
                    is_retyped = type(chosen[setting]) is not type(values[key])
                    is_same = is_plain(chosen[setting]) and chosen[setting] == values[key]
                    if not is_same or (is_retyped and parameter.annotation is Any):
                        values[key] = chosen[setting]
                        changed[setting] = recorded(values[key])
            arguments, of_steps = ({k: values[k] for k in each} for each in (own, steps))
            stage = Stage(entry, arguments, of_steps, seed=from_the_run["random_state"])
            stages.append(examined(stage, source_of))
            stages += [examined(step, source_of) for step in _implied(stage)]
        given = {setting: recorded(value) for setting, value in chosen.items()}
        systems.append(System(name, tuple(stages), changed, given))
    return systems


def examined(stage: Stage, source_of: SourceOf) -> Stage:
    """The stage with its key, and with all that shows only once it is built."""
    for name, value in stage.arguments.items():
        if value is inspect.Parameter.empty:
            raise InputError(f"'{stage.name}' needs a value: --set {stage.name}.{name}=…")
    entry = stage.entry
    source = source_of(entry)
    arguments = {name: recorded(value) for name, value in stage.arguments.items()}
    objects = [value for value in stage.arguments.values() if not is_plain(value)]
    is_passed = isinstance(entry.component.target, InSession)
    is_live = (is_passed and not source) or not self_contained_digest(objects)
    is_known = entry.own_package or is_passed or entry.distribution == "scikit-learn"
    is_table = isinstance(entry.component.target, TableIn)
    is_guest = is_live or not (is_known or is_table)
    stage = replace(stage, is_table=is_table, is_guest=is_guest, is_live=is_live)
    if entry.own_package and not objects:
        about = stage.kind, stage.name, arguments
        traits = remembered_json(entry.own_package, about, lambda: _traits(stage))
    else:
        traits = _traits(stage)
    provenance = provenance_of(stage) if traits.pop("has_provenance") else Provenance()
    traits["size"] = traits["size"] and tuple(traits["size"])
    if traits["alignment"]:
        size, points = traits["alignment"]
        traits["alignment"] = View(tuple(size), points=tuple(map(tuple, points)))
    is_seeded = traits["is_fitted"] and stage.kind in ("extractor", "matcher")
    key = digest(stage.name, entry.version, source, arguments, provenance, stage.seed * is_seeded)
    return replace(stage, provenance=provenance, key=key, **traits)


def provenance_of(stage: Stage) -> Provenance:
    with _blaming(stage):
        return getattr(_built_here(stage), "provenance", Provenance)()


def _built_here(stage: Stage) -> Any:
    """A user's component may load itself onto its device, which a login node lacks."""
    if stage.on_gpu and stage.is_guest and not devices.gpu_ids():
        stage = replace(stage, arguments=stage.arguments | {"device": "cpu"})
    return stage.build()


def _sweeps(settings: Mapping[str, Sequence[Any]], declared: Mapping[str, Declared]) -> _Sweeps:
    """For each component and parameter that is set: the setting's name, and its values."""
    sweeps = {}
    # A component's own setting overrides one for all "steps".
    for setting in sorted(settings, key=lambda setting: setting.startswith("steps."), reverse=True):
        owner, _, parameter = setting.partition(".")
        for other, (own, steps) in declared.items():
            if owner == other or (owner == "steps" and parameter in steps):
                valid = {k: v for k, v in (steps | own).items() if k not in FROM_THE_RUN}
                if parameter not in valid:
                    raise unknown("parameter", setting, [f"{owner}.{key}" for key in valid])
                axis = [valid[parameter].convert(setting, value) for value in settings[setting]]
                sweeps[other, parameter] = (setting, axis)
    return sweeps


def _implied(extractor: Stage) -> list[Stage]:
    """The stages that an extractor's `steps` stand for."""
    if extractor.kind != "extractor":
        return []
    steps, name = Steps(**extractor.steps), extractor.name
    if steps.whiten and not steps.pca:
        raise InputError(f"{name}.whiten is a part of PCA, and {name}.pca is 0")
    wanted: list[tuple[bool, str, dict[str, Any]]] = [
        (steps.sqrt, "sqrt", {}),
        (steps.unit, "unit", {}),
        (steps.pca > 0, "pca", {"n_components": steps.pca, "whiten": steps.whiten}),
        (steps.pca > 0 and steps.unit, "unit", {}),
    ]
    return [
        Stage(registry().find(step, "step"), arguments, branch=name)
        for is_on, step, arguments in wanted
        if is_on
    ]


def _traits(stage: Stage) -> dict[str, Any]:
    """As JSON, so that those of a built-in are known without loading it."""
    with _blaming(stage):
        built = _built_here(stage)
        view = getattr(built, "view", None) if stage.kind in ("extractor", "matcher") else None
        alignment = None
        if view and view.size and view.points is not None:
            alignment = [*map(int, view.size)], [[*map(float, point)] for point in view.points]
        return {
            "alignment": alignment,
            "size": [*map(int, view.size)] if view and view.size else None,
            "is_fitted": hasattr(built, "fit") or stage.kind == "normaliser",
            "is_multiview": bool(getattr(built, "multiview", False)),
            "compares_on_cpu": bool(getattr(built, "compares_on_cpu", False)),
            "has_provenance": hasattr(built, "provenance"),
        }


@contextmanager
def _blaming(stage: Stage) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise ComponentError(f"{stage.name}: {describe(error)}") from error
