"""What another machine must have before it may write to this run's cache."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass

import cloudpickle

from biobench.components.configuring import provenance_of
from biobench.components.contenders import Contender
from biobench.components.sources import package_digest
from biobench.components.systems import Stage
from biobench.core.datasets import Sample
from biobench.core.digests import digest, library_versions
from biobench.core.errors import describe
from biobench.core.parameters import recorded
from biobench.core.storage import CacheEntry, DamagedEntry
from biobench.protocols.layout import content_of
from biobench.protocols.plan import Plan

_IMAGES_TRIED = 32  # per protocol; each of the others is checked when it is read


@dataclass(frozen=True)
class Requirements:
    marker: CacheEntry  # shows that the cache is shared
    versions: dict[str, str]
    harness: str
    stages: list[tuple[str, bytes, str]]  # name, pickled stage, digest of its code and files
    images: list[tuple[Sample, str]]

    @classmethod
    def of(
        cls, work: Sequence[tuple[Plan, Sequence[Contender]]], marker: CacheEntry
    ) -> Requirements:
        stages = {s.key: s for _, own in work for contender in own for s in contender.stages}
        images = []
        for plan, _ in work:
            step = -(-len(plan.images.samples) // _IMAGES_TRIED)
            images += list(
                zip(plan.images.samples[::step], plan.images.contents[::step], strict=True)
            )
        described = [
            (stage.name, cloudpickle.dumps(stage), _makings(stage))
            for stage in stages.values()
            if not stage.is_live
        ]
        return cls(marker, dict(library_versions()), package_digest("biobench"), described, images)

    def unmet(self) -> list[str]:
        """What the machine that calls this lacks."""
        with redirect_stdout(sys.stderr):
            return list(dict.fromkeys([*self._software(), *self._files()]))

    def _software(self) -> Iterator[str]:
        here = library_versions()
        for name, version in self.versions.items():
            if here.get(name) != version:
                yield f"has {name} {here.get(name, 'missing')}, not {version}"
        if package_digest("biobench") != self.harness:
            yield "has other code of biobench"
        for name, pickled, source in self.stages:
            try:
                stage: Stage = cloudpickle.loads(pickled)
                if _makings(stage) != source:
                    yield f"has other code or files of '{name}'"
                elif (found := provenance_of(stage)).precision != stage.provenance.precision:
                    yield f"runs '{name}' in {found.precision}, not {stage.provenance.precision}"
                elif found != stage.provenance:
                    yield f"has other weights of '{name}'"
            except (Exception, SystemExit) as error:
                yield f"cannot load '{name}' ({describe(error)})"

    def _files(self) -> Iterator[str]:
        try:
            self.marker.read()
        except DamagedEntry:
            yield f"does not share the cache {self.marker.path.parents[1]}"
        for sample, content in self.images:
            if content_of(sample)[0] != content:
                yield f"lacks the data: {sample.path} is missing or differs"
                break


def _makings(stage: Stage) -> str:
    settings = recorded(list(stage.arguments.values()))  # a path stands for its content
    return digest(stage.entry.source_digest(), settings)
