"""What a result says about its protocol."""

import json
from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class DegradationRecord(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    arguments: dict[str, Any] = Field(min_length=1)  # the severity, and any that were changed
    unit: str
    is_worse_when_lower: bool
    source: str  # a digest, unless it is built in
    detect_again: bool

    @property
    def severity(self) -> Any:
        return next(iter(self.arguments.values()))

    @property
    def shown_severity(self) -> str:
        return _as_typed(self.severity)

    @property
    def condition(self) -> str:
        """Such as blur=2, or masks=1 colour=white."""
        return " ".join([f"{self.name}={self.shown_severity}", *self._others()])

    @property
    def series(self) -> str:
        """The same without the severity."""
        return " ".join([self.name, *self._others()])

    def _others(self) -> list[str]:
        others = [f"{name}={_as_typed(value)}" for name, value in self.arguments.items()][1:]
        return others + ["detected again"] * self.detect_again


class ProtocolRecord(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    version: int
    engine: str
    dataset: str
    caveat: str
    fingerprint: str  # of the images that the trials use
    training_fingerprint: str  # of those that only train
    trials_sha256: str
    preparation: dict[str, Any]  # crop and masks
    as_published: bool | None  # None where the protocol pins nothing to compare with
    conditions: dict[str, list[str]]
    groups: dict[str, dict[str, str]]  # for each attribute, the group of each subject
    sample_groups: dict[str, dict[str, str]] = {}  # of each sample, where a subject's differ
    headline: str  # the figure to rank by
    has_folds: bool
    has_ranks: bool
    dev_folds: dict[int, list[int]]  # that choose a fold's threshold, unless all the others do
    shares_people_with: list[str]  # published training sets
    dev_sha256: str | None = None  # of the dev trials, if there are any
    blocks_sha256: str | None = None  # of trials so many that a result may be a summary
    degradation: DegradationRecord | None = None  # of the probes

    @property
    def trials_key(self) -> str:
        """The same for the same trials, whether a result keeps all scores or a summary."""
        return self.blocks_sha256 or self.trials_sha256

    @property
    def identity(self) -> tuple[str, int, str]:
        """Results are ranked together only where this agrees."""
        data: list[Any] = [
            self.fingerprint,
            self.training_fingerprint,
            self.trials_key,
            self.preparation,
        ]
        data += filter(None, [self.dev_sha256, self.degradation and self.degradation.model_dump()])
        return self.name, self.version, json.dumps(data, sort_keys=True)

    @property
    def title(self) -> str:
        return f"{self.name}, {self.degradation.condition}" if self.degradation else self.name

    def condition_name(self, condition: str) -> str:
        """What a condition of this result is called beside those of the clean one."""
        if not self.degradation:
            return condition
        own = self.degradation.condition
        return own if condition == "all" else f"{condition}, {own}"


def _as_typed(value: Any) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
