"""What a result says about its protocol."""

import json
from typing import Any

from pydantic import BaseModel, ConfigDict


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

    @property
    def identity(self) -> tuple[str, int, str]:
        """Results are ranked together only where this agrees."""
        data = [self.fingerprint, self.training_fingerprint, self.trials_sha256, self.preparation]
        return self.name, self.version, json.dumps(data, sort_keys=True)
