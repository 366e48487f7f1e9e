"""Compares a result with the installed system of the same name. The result supplies only numbers
and choices from fixed lists: nothing in it is executed, opened or downloaded."""

import sys
from contextlib import redirect_stdout
from types import NoneType
from typing import Annotated, Any, Literal, TypeAliasType, Union, get_args, get_origin

from biobench.components.configuring import configure
from biobench.components.contenders import Contender, contenders
from biobench.components.embeddings import SUFFIXES
from biobench.components.grammar import parse_system
from biobench.components.registry import registry
from biobench.components.settings import declared_parameters
from biobench.components.systems import System, label_of
from biobench.core.errors import ComponentError, InputError, some
from biobench.core.parameters import FROM_THE_RUN, as_default, parameters_of, recorded
from biobench.faces.degrading import Degrader, degrader_of
from biobench.protocols.plan import degraded_record
from biobench.protocols.schema import Protocol
from biobench.results.records import FORMAT_VERSION, Record
from biobench.workflows.describing import components_of
from biobench.workflows.verification.outcomes import Failed, NotChecked

_TRAINING = {"trained_on", "training_dataset", "training_subjects"}
_UNTOLD = object()


def check_declarations(record: Record, protocol: Protocol) -> str:
    if record.label != (
        label := label_of(record.title or record.system, record.settings, record.choices)
    ):
        raise Failed(f"its label should be '{label}'")
    contender, free_text = installed_system(record, protocol)
    if free := record.choices.keys() & free_text:
        raise NotChecked(f"it chose {some(free)} among files or free text, which are never used")
    system, installed = contender.systems[0], components_of(contender)
    if [(c.kind, c.name) for c in installed] != [(c.kind, c.name) for c in record.components]:
        raise Failed(f"its components are not those of '{record.system}'")
    if record.has_fitted_matcher != system.has_fitted_matcher:
        raise Failed("it is wrong about whether its matcher is fitted")
    _check_settings(record, contender, free_text)
    for ours, theirs in zip(installed, record.components, strict=True):
        if ours.weights_sha256 != theirs.weights_sha256:
            if any(setting.startswith(f"{ours.name}.") for setting in free_text):
                raise NotChecked(
                    f"the weights of {ours.name} come from a file, which is never used"
                )
            raise Failed(f"the weights of {ours.name} are not the installed ones")
        if ours.model_dump(include=_TRAINING) != theirs.model_dump(include=_TRAINING):
            raise Failed(f"the training data of {ours.name} is not what the installed one declares")
    return "its settings, weights and training data are those of the installed system"


def winners_in(record: Record, contender: Contender) -> list[System]:
    """The system that the record says each split chose."""
    counts = {len(own) for own in record.chosen.values()}
    if record.chosen.keys() != contender.choices.keys() or len(counts) > 1:
        raise Failed("its chosen values do not fit its choices")
    winners = []
    for values in zip(*record.chosen.values(), strict=True):
        wanted = dict(zip(record.chosen, values, strict=True))
        own = [system for system in contender.systems if wanted.items() <= system.given.items()]
        if not own:
            raise Failed("it chose a value that is not among its choices")
        winners.append(own[0])
    return winners


def installed_degraders(record: Record, protocol: Protocol) -> list[Degrader]:
    """The record's degradation, if it has one."""
    if not (claimed := record.protocol.degradation):
        return []
    try:
        entry = registry().find(claimed.name, "degradation")
        parameters = parameters_of(entry.load())
    except (InputError, ComponentError) as error:
        raise NotChecked(f"the degradation is not installed here: {error}") from None
    for name, value in claimed.arguments.items():
        is_open = name in parameters and not _is_closed(parameters[name].annotation)
        if is_open and not isinstance(value, int | float):
            raise NotChecked(f"{claimed.name}'s {name} is a file or free text, which is never used")
    degrader = degrader_of(entry, claimed.arguments)
    installed = degraded_record(record.protocol, protocol, degrader).degradation
    # The digest of a user's code covers its place, which differs between machines.
    source = {"source": installed.source} if installed and installed.source else {}
    if claimed.model_copy(update=source) != installed:
        raise Failed(f"its degradation is not the installed {claimed.name} on this protocol")
    return [degrader]


def _check_settings(record: Record, contender: Contender, free_text: list[str]) -> None:
    """The settings, which make the label, have to tell the parameters, which make the scores."""
    system, expected = contender.systems[0], contender.parameters(winners_in(record, contender))
    varying = {name for name, value in system.parameters.items() if expected[name] != value}
    if any(record.parameters.get(name) != expected[name] for name in varying):
        raise Failed("its parameters are not the values that it says it chose")
    # A component may have gained a parameter since an earlier format, which then has its default.
    lacking = system.parameters.keys() - record.parameters.keys()
    is_current = record.format_version == FORMAT_VERSION
    if record.parameters.keys() - system.parameters.keys() or (lacking and is_current):
        raise Failed("its parameters are not those that the installed system has")
    for name, value in record.parameters.items():
        if name in varying:
            continue
        step = name.rpartition(".")[2]
        told = record.settings.get(name, record.settings.get(f"steps.{step}", _UNTOLD))
        if step == "random_state" and value != record.seed:
            raise Failed(f"its seed is {record.seed}, but {name} is {value}")
        idle = (step, value) in (("pca", 0), ("crossfit", 0), ("precision", "auto"))
        changed = name in system.changed or name in free_text
        if told != value and not idle and (changed or told is not _UNTOLD):
            raise Failed(f"its settings do not show that {name} is {value}")
    steps = {f"steps.{name.rpartition('.')[2]}" for name in record.parameters}
    if extra := record.settings.keys() - record.parameters.keys() - steps:
        raise Failed(f"its system has no setting {some(extra)}")


def installed_system(record: Record, protocol: Protocol) -> tuple[Contender, list[str]]:
    """The system with the record's parameters, and those of free text, which are left out."""
    if [component.kind for component in record.components] == ["imported"]:
        raise NotChecked("its scores were imported from a closed system")
    if record.fused_from:
        raise NotChecked("its scores were fused from other results")
    if not 0 <= record.seed < 2**32:
        raise Failed(f"no run has the seed {record.seed}")
    try:
        entries = parse_system(record.system, protocol.classifier)
    except InputError as error:
        ours = {entry.component.name for entry in registry().entries if entry.own_package}
        if all(c.name in ours and c.distribution == "biobench" for c in record.components):
            raise Failed(f"its components are not those of '{record.system}'") from None
        raise NotChecked(f"the system is not installed here: {error}") from None
    settings: dict[str, list[Any]] = {}
    free_text = []
    tables = [e.distribution for e in entries if e.distribution.lower().endswith(SUFFIXES)]
    precisions = {component.name: component.precision for component in record.components}
    try:
        with redirect_stdout(sys.stderr):
            for entry in entries:
                own, steps = declared_parameters(entry)
                for name, parameter in (steps | own).items():
                    setting = f"{entry.component.name}.{name}"
                    if chosen := {setting, f"steps.{name}"} & record.choices.keys():
                        for key in chosen:
                            are_numbers = all(
                                isinstance(v, int | float) for v in record.choices[key]
                            )
                            if are_numbers or _is_closed(parameter.annotation):
                                settings[key] = record.choices[key]
                            else:
                                free_text.append(key)
                        if setting in chosen or isinstance(record.parameters.get(setting), list):
                            continue
                    default = recorded(as_default(parameter.default))
                    value = record.parameters.get(setting, default)
                    if (name, value) == ("precision", "auto"):  # as it came out on that machine
                        value = precisions.get(entry.component.name, value)
                    # The protocol may have turned it off, which the rerun will do again.
                    is_told = {setting, f"steps.{name}"} & record.settings.keys()
                    is_off = name in ("pca", "crossfit") and value == 0 and not is_told
                    if name in FROM_THE_RUN or value == default or is_off:
                        continue
                    is_only_shown = name == "trained_on" and entry.distribution in (
                        "biobench",
                        *tables,
                    )
                    if (
                        isinstance(value, int | float)
                        or _is_closed(parameter.annotation)
                        or is_only_shown
                    ):
                        settings[setting] = [value]
                    else:
                        free_text.append(setting)
            run = {"random_state": record.seed, "device": "cpu"}
            systems = configure(record.system, entries, settings, run)
            return contenders(systems, record.choices)[0], free_text
    except ComponentError as error:
        raise NotChecked(f"the system does not load here: {error}") from None


def _is_closed(annotation: Any) -> bool:
    """Whether it admits only numbers and choices from a fixed list."""
    if isinstance(annotation, TypeAliasType):
        return _is_closed(annotation.__value__)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, Union):
        return all(map(_is_closed, arguments[:1] if origin is Annotated else arguments))
    return origin is Literal or annotation in (int, float, bool, NoneType)
