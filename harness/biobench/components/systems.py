"""A system is a list of stages, each a component with all its parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from biobench.components.estimators import for_pairs
from biobench.components.guests import Guest
from biobench.components.registry import Registered
from biobench.core.contracts import Provenance, View
from biobench.core.errors import InputError
from biobench.core.hooks import Kind
from biobench.core.parameters import OwnDefault, recorded


@dataclass(frozen=True)
class Stage:
    """One component, ready to be built in any process."""

    entry: Registered
    arguments: dict[str, Any]
    steps: dict[str, Any] = field(default_factory=dict)  # its settings that the harness acts on
    branch: str | None = None  # for a step that an extractor's `steps` imply: that extractor
    provenance: Provenance = field(default_factory=Provenance)
    key: str = ""  # covers its source, arguments and provenance, but not `steps`
    alignment: View | None = None  # the size and points of its view, if that has points
    size: tuple[int, int] | None = None  # of its view
    seed: int = 0  # of the run
    is_fitted: bool = False  # it needs training subjects
    is_multiview: bool = False
    is_table: bool = False  # of embeddings that were computed elsewhere
    is_guest: bool = False  # it runs a user's code, so what it depends on has to be observed
    compares_on_cpu: bool = False  # a matcher that needs its device only for templates
    is_live: bool = False  # it has an object of the calling process, and so has to run there

    @property
    def name(self) -> str:
        return self.entry.component.name

    @property
    def kind(self) -> Kind:
        return self.entry.component.kind

    @property
    def on_gpu(self) -> bool:
        return self.arguments.get("device") == "cuda"

    def build(self) -> Any:
        given = {k: v for k, v in self.arguments.items() if not isinstance(v, OwnDefault)}
        built = self.entry.call(**given)
        if self.kind == "classifier":
            built = for_pairs(built)
        return Guest(built, self.entry.scope()) if self.is_guest else built


@dataclass(frozen=True)
class System:
    name: str  # as typed
    stages: tuple[Stage, ...]
    changed: dict[str, Any]  # the settings that differ from their defaults
    given: dict[str, Any]  # all settings that concern it
    title: str = ""  # to show in place of the name

    def of(self, *kinds: Kind) -> list[Stage]:
        return [stage for stage in self.stages if stage.kind in kinds]

    @property
    def named(self) -> list[Stage]:
        """The stages without the implied ones."""
        return [stage for stage in self.stages if stage.branch is None]

    @property
    def on_images(self) -> list[Stage]:
        return [stage for stage in self.of("extractor", "matcher") if not stage.is_table]

    @property
    def is_fitted(self) -> bool:
        return any(stage.is_fitted for stage in self.stages)

    @property
    def has_fitted_matcher(self) -> bool:
        return any(stage.is_fitted for stage in self.of("matcher"))

    @property
    def parts(self) -> list[System]:
        """The systems whose scores it normalises or fuses.

        Extractors stay together where a stage after them learns from all of them at once.
        """
        extractors, parts = self.of("extractor"), [[stage] for stage in self.of("matcher")]
        are_joined = any(
            stage.is_multiview or (stage.kind == "classifier" and stage.is_fitted)
            for stage in self.stages
        )
        groups = [[stage] for stage in extractors]
        if extractors and (are_joined or not self.of("fuser")):
            groups = [extractors]
        on_features = self.of("step", "learner", "classifier")
        for group in groups:
            names = [None, *(stage.name for stage in group)]
            parts.append(group + [stage for stage in on_features if stage.branch in names])
        return [replace(self, stages=tuple(stages)) for stages in parts]

    def without(self, step: str) -> System:
        stages = [
            replace(stage, steps=stage.steps | {step: 0}) if step in stage.steps else stage
            for stage in self.stages
            if not (stage.branch and stage.name == step)
        ]
        return replace(self, stages=tuple(stages))

    def untrained(self, because: str) -> System:
        """The system where nothing can be fitted: a default PCA is dropped, all else refused."""
        fitted = [stage.name for stage in self.named if stage.is_fitted]
        fitted += ["PCA" for key, value in self.changed.items() if key.endswith(".pca") and value]
        if fitted:
            raise InputError(f"{fitted[0]} in '{self.name}' has to be fitted, but {because}")
        return self.without("pca")

    @property
    def label(self) -> str:
        return label_of(self.title or self.name, self.changed)

    @property
    def parameters(self) -> dict[str, Any]:
        return {
            f"{stage.name}.{name}": recorded(value)
            for stage in self.named
            for name, value in (stage.steps | stage.arguments).items()
        }


def label_of(
    system: str, settings: Mapping[str, Any], choices: Mapping[str, Sequence[Any]] | None = None
) -> str:
    fixed = [f"{name}={_brief(value)}" for name, value in settings.items()]
    chosen = [
        f"{name}=choose({','.join(map(_brief, own))})" for name, own in (choices or {}).items()
    ]
    return " ".join([system, *fixed, *chosen])


def _brief(value: Any) -> str:
    file, at, sha256 = str(value).rpartition("@")
    return f"{file}@{sha256[:8]}" if at and len(sha256) == 64 else str(value)
