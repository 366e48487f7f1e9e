"""Works out what a run is to do, so that bad input is refused before any work starts."""

from collections.abc import Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import compress
from pathlib import Path
from typing import Any

from biobench.components.configuring import configure
from biobench.components.contenders import Contender, contenders
from biobench.components.grammar import parse_system
from biobench.components.naming import named, titled
from biobench.components.registry import Registered
from biobench.components.settings import as_sweeps, check_settings
from biobench.core.digests import digest
from biobench.core.errors import ComponentError, InputError, MissingData, warn
from biobench.execution.progress import loading
from biobench.execution.scheduler import Scheduler
from biobench.execution.workers import Pool
from biobench.faces.degrading import Degradations, Degrader, degraders
from biobench.pipeline.isolation import DIED
from biobench.pipeline.scorers import fit_to
from biobench.protocols.data import Datasets
from biobench.protocols.loading import load, load_protocol, locate
from biobench.protocols.plan import Plan, make_plan
from biobench.protocols.schema import Protocol, Suite
from biobench.workflows.choosing import check_choosable


@dataclass(frozen=True)
class Failure:
    protocol: str
    system: str
    cause: str

    def __str__(self) -> str:
        return f"{self.system} failed on {self.protocol}: {self.cause}"


@dataclass
class Request:
    work: list[tuple[Plan, list[Contender]]] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)


@dataclass(frozen=True)
class Study:
    """What the user asks for. Where it is silent, a suite or protocol speaks."""

    target: str | Path
    systems: Sequence[tuple[str, Any]]  # each after its title, which may be empty
    settings: Mapping[str, Any]
    choose: Mapping[str, Any]
    degrade: Degradations
    keep_scores: bool = False


@dataclass(frozen=True)
class _Settings:
    sweeps: dict[str, list[Any]] = field(default_factory=dict)  # also those to choose from
    to_choose: frozenset[str] = frozenset()

    @classmethod
    def of(cls, settings: Mapping[str, Any], choose: Mapping[str, Any]) -> _Settings:
        sweeps, choices = as_sweeps(settings), as_sweeps(choose)
        for name in choices:
            if name in sweeps:
                raise InputError(f"{name} is both set and chosen; do one or the other")
        return cls(sweeps | choices, frozenset(choices))

    def __or__(self, other: _Settings) -> _Settings:
        to_choose = self.to_choose.difference(other.sweeps) | other.to_choose
        return _Settings(self.sweeps | other.sweeps, to_choose)


@dataclass(frozen=True)
class _Wanted:
    title: str
    text: str
    settings: _Settings = field(default_factory=_Settings)


def resolve(
    study: Study, datasets: Datasets, from_the_run: Mapping[str, Any], scheduler: Scheduler
) -> Request:
    target, systems = study.target, study.systems
    request, loaded = Request(), load(target)
    spoiling = degraders(study.degrade) or degraders(getattr(loaded, "degrade", ()))
    chosen = _named(systems, str(target), request, scheduler.shows_progress)
    if systems and not chosen:
        return request
    if isinstance(loaded, Suite):
        wanted = _of_suite(loaded, locate(target).parent, chosen, datasets)
    elif chosen or loaded.baselines:
        wanted = [(loaded, chosen or [_Wanted(*titled(name)) for name in loaded.baselines])]
    else:
        raise InputError(f"name a system to run on {loaded.name}, such as -s mobilefacenet")

    overrides = _Settings.of(study.settings, study.choose)
    parsed = {
        (protocol.name, each.text): parse_system(each.text, protocol.classifier)
        for protocol, runs in wanted
        for each in runs
    }
    if not request.failures:  # or a setting may be for the file that failed
        check_settings(overrides.sweeps, [entry for own in parsed.values() for entry in own])

    in_this_process = scheduler.local.is_this_process
    source_of = cache(partial(Registered.source_digest, in_this_process=in_this_process))
    tried: dict[str, bool] = {}
    lacking = []
    for protocol, runs in wanted:
        configured = []
        for each in runs:
            try:
                entries = parsed[protocol.name, each.text]
                with loading(each.text, scheduler.shows_progress):
                    for entry in () if in_this_process else entries:
                        _try_elsewhere(entry, scheduler.local, tried)
                    settings = each.settings | overrides
                    made = configure(each.text, entries, settings.sweeps, from_the_run, source_of)
                configured += contenders(
                    [replace(system, title=each.title) for system in made], settings.to_choose
                )
            except ComponentError as error:
                request.failures.append(Failure(protocol.name, each.text, str(error)))
        try:
            request.work += _planned(protocol, datasets, configured, spoiling, study.keep_scores)
        except MissingData as error:
            lacking.append(error)
    chosen_somewhere = {name for _, own in request.work for each in own for name in each.choices}
    for name in (
        sorted(overrides.to_choose - chosen_somewhere) if not (request.failures or lacking) else ()
    ):
        raise InputError(
            f"choosing {name} needs two values or more, and no --set that overrides it"
        )
    if lacking and len(lacking) == len(wanted):
        raise lacking[0]
    for missing in lacking:
        warn(f"suite {loaded.name} goes without {missing}")
    return request


def _planned(
    protocol: Protocol,
    datasets: Datasets,
    configured: Sequence[Contender],
    spoiling: Sequence[Degrader],
    keep_scores: bool,
) -> list[tuple[Plan, list[Contender]]]:
    """Embeddings need no images, so on a partial copy of the data they have more trials."""
    kinds = [bool(each.systems[0].on_images) for each in configured]
    work = []
    for with_images in dict.fromkeys(kinds or [False]):
        plan = make_plan(protocol, datasets.of(protocol), with_images, False, spoiling, keep_scores)
        distinct: dict[str, Contender] = {}
        for each in compress(configured, [kind == with_images for kind in kinds]):
            each = replace(each, systems=tuple(fit_to(plan, system) for system in each.systems))
            check_choosable(plan, each)
            key = digest(each.title, each.name, [system.parameters for system in each.systems])
            # A system that is asked for by itself is no part of a sweep that meets it again.
            if key not in distinct or (distinct[key].swept and not each.swept):
                distinct[key] = each
        work.append((plan, list(distinct.values())))
    return work


def _named(
    systems: Sequence[tuple[str, Any]], target: str, request: Request, shows_progress: bool
) -> list[_Wanted]:
    chosen = []
    for title, system in systems:
        try:
            with loading(title or str(system), shows_progress):
                chosen.append(_Wanted(title, named(system)))
        except ComponentError as error:
            request.failures.append(Failure(target, str(system), str(error)))
    return chosen


def _try_elsewhere(entry: Registered, pool: Pool, tried: dict[str, bool]) -> None:
    """A stranger's component is first loaded in a worker, in case that kills the process."""
    name = entry.component.name
    if entry.distribution not in ("biobench", "scikit-learn", "python") and name not in tried:
        tried[name] = not isinstance(pool.submit(_load, entry).exception(), BrokenExecutor)
    if not tried.get(name, True):
        raise ComponentError(f"'{name}' of {entry.distribution} failed to load: {DIED}")


def _load(entry: Registered) -> None:
    with suppress(Exception, SystemExit):  # these are reported when it is configured
        entry.call()


def _of_suite(
    suite: Suite, folder: Path, chosen: list[_Wanted], datasets: Datasets
) -> list[tuple[Protocol, list[_Wanted]]]:
    runs_of: dict[str, list[_Wanted]] = {}
    for runs in suite.runs:
        settings = _Settings.of(runs.set, runs.choose)
        systems = map(titled, runs.systems)
        own = [_Wanted(title, named(system, folder), settings) for title, system in systems]
        if not (runs.protocols or suite.protocols):
            raise InputError(f"suite {suite.name} names no protocols for {runs.systems[0]}")
        for name in runs.protocols or suite.protocols:
            classifier = load_protocol(name, folder).classifier
            entries = [entry for each in own for entry in parse_system(each.text, classifier)]
            check_settings(settings.sweeps, entries)
            runs_of.setdefault(name, []).extend(own)

    every = [(load_protocol(name, folder), runs) for name, runs in runs_of.items()]
    lacking = dict.fromkeys(p.dataset for p, _ in every if not datasets.has(p))
    wanted = [(p, chosen or runs) for p, runs in every if p.dataset not in lacking]
    if not wanted:
        hints = " or ".join(f"--data {name}=PATH" for name in lacking)
        raise InputError(f"suite {suite.name} has none of its data; give {hints}")
    if lacking:
        warn(f"suite {suite.name} goes without {', '.join(lacking)}, as no data was given")
    return wanted
