"""What a protocol's or a suite's TOML file may hold, beside the keys of its engine."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StringConstraints

from biobench.components.registry import registry
from biobench.core.engines import Engine, Section, Subjects
from biobench.faces.degrading import as_texts
from biobench.faces.preparation import Preparation

LIST_ENGINE = "trial-list"
_HEADLINE = r"^(accuracy|auc|eer|hter|rank1|(fnmr|tar)_at_fmr_0\.\d+(_mean)?)$"
_UNCONFIRMED = "Measured on a third party's copy, which was not compared with the owners' files."


class Published(Section):
    """What the trials are on a complete copy of the data."""

    subjects: int | None = None
    images: int | None = None
    trials: int | None = None
    training_subjects: int | None = None
    fingerprint: str | None = None
    training_fingerprint: str | None = None
    trials_sha256: str | None = None


class ProtocolKeys(Section):
    """The keys that every engine has."""

    name: str
    version: int = 1
    summary: str = ""
    caveat: str = ""  # shown with every table
    engine: str
    dataset: Annotated[str, StringConstraints(to_lower=True)]
    faces: Preparation = Preparation()
    dev_subjects: Subjects | None = None
    dev_trials: Path | None = None
    distractors: Path | None = None  # a folder of images, or a list of them
    classifier: str = "cosine"
    headline: Annotated[str, StringConstraints(pattern=_HEADLINE)] | None = None  # to rank by
    groups: dict[str, list[float]] = Field(default_factory=dict)  # attributes, and their cuts
    shares_people_with: list[str] = Field(default_factory=list)  # published training sets
    baselines: list[str] = Field(default_factory=list)
    published: Published | None = None
    unconfirmed_copies: list[str] = Field(default_factory=list)  # their fingerprints


class Protocol(ProtocolKeys):
    engine_keys: dict[str, Any] = Field(default_factory=dict)
    file: Path | None = None

    def built_engine(self) -> Engine:
        return registry().find(self.engine, "engine").build(**self.engine_keys)

    def caveat_on(self, fingerprint: str) -> str:
        if fingerprint in self.unconfirmed_copies:
            return f"{self.caveat} {_UNCONFIRMED}".strip()
        return self.caveat

    def headline_for(self, has_folds: bool, has_dev: bool) -> str:
        return self.headline or ("accuracy" if has_folds else "hter" if has_dev else "eer")


class Runs(Section):
    systems: Annotated[list[str], Field(min_length=1)]
    protocols: list[str] = Field(default_factory=list)  # the suite's, unless given
    set: dict[str, Any] = Field(default_factory=dict)
    choose: dict[str, Any] = Field(default_factory=dict)


class Suite(Section):
    name: str
    summary: str = ""
    protocols: list[str] = Field(default_factory=list)
    degrade: Annotated[list[str], BeforeValidator(as_texts)] = Field(default_factory=list)
    runs: Annotated[list[Runs], Field(min_length=1)]
