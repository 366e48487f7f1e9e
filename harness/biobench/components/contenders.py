"""What gets one result: a system, or several that differ in settings that each split chooses."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from biobench.components.systems import Stage, System, label_of
from biobench.core.digests import digest


@dataclass(frozen=True)
class Contender:
    systems: tuple[System, ...]
    choices: dict[str, list[Any]]  # the values of each setting that is to be chosen
    swept: tuple[str, ...] = ()  # settings for which the run has other contenders

    @property
    def name(self) -> str:
        return self.systems[0].name

    @property
    def title(self) -> str:
        return self.systems[0].title

    @property
    def changed(self) -> dict[str, Any]:
        return {k: v for k, v in self.systems[0].changed.items() if k not in self.choices}

    @property
    def label(self) -> str:
        return label_of(self.title or self.name, self.changed, self.choices)

    @property
    def stages(self) -> list[Stage]:
        """Of all its systems."""
        return [stage for system in self.systems for stage in system.stages]

    def chosen(self, winners: Sequence[System]) -> dict[str, list[Any]]:
        """For each setting that is chosen, its value in each split."""
        return {name: [winner.given[name] for winner in winners] for name in self.choices}

    def parameters(self, winners: Sequence[System]) -> dict[str, Any]:
        """One that differs among its systems is a list, with its value in each split."""
        every = [system.parameters for system in self.systems]
        return {
            name: value
            if all(own[name] == value for own in every)
            else [winner.parameters[name] for winner in winners]
            for name, value in every[0].items()
        }


def contenders(systems: Sequence[System], to_choose: Collection[str]) -> list[Contender]:
    """`systems` are all combinations of one system's settings."""
    values = {name: _distinct([s.given[name] for s in systems]) for name in systems[0].given}
    choices = {name: own for name, own in values.items() if name in to_choose and len(own) > 1}
    swept = tuple(name for name, own in values.items() if name not in choices and len(own) > 1)
    groups: dict[str, dict[str, System]] = {}
    for system in systems:
        own = groups.setdefault(_digest_of(system.given, swept), {})
        own.setdefault(_digest_of(system.given, choices), system)
    return [Contender(tuple(own.values()), choices, swept) for own in groups.values()]


def _distinct(values: Sequence[Any]) -> list[Any]:
    return list({digest(value): value for value in values}.values())


def _digest_of(given: Mapping[str, Any], names: Collection[str]) -> str:
    return digest([given[name] for name in names])
