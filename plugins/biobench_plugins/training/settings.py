"""Everything that decides a training run's result, besides its data."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from annotated_types import Ge, Gt, Interval

import biobench

DESCRIPTORS = (
    "hardnet", "hardnet-colour", "hardnet-colour-xy", "porenet", "ppcasift", "skinmatch"
)  # fmt: skip
OF_SKINMATCH: dict[str, Any] = {"steps": 3000, "batch": 16, "group": 8, "rate": 0.03}


@dataclass(frozen=True)
class Settings:
    """`Settings.of(descriptor)` made the shipped weights."""

    steps: biobench.Count = 6400
    batch: Annotated[int, Ge(2)] = 128  # pairs of patches
    optimiser: Literal["muon", "sgd"] = "muon"
    rate: Annotated[float, Gt(0)] | None = None
    dropout: Annotated[float, Interval(ge=0, lt=1)] = 0.0
    synthetic: Annotated[float, Interval(ge=0, le=1)] = 0.1
    group: biobench.Count = 16
    turns: bool = False
    miner: Literal["auto", "hardnet-pp", "rootsift"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    seed: Annotated[int, Interval(ge=0, lt=2**32)] = 0

    def __post_init__(self) -> None:
        biobench.check_parameters(self)

    @classmethod
    def of(cls, descriptor: str, **changes: Any) -> Settings:
        own = dict(OF_SKINMATCH) if descriptor == "skinmatch" else {}
        if changes.get("optimiser") == "sgd":
            own.pop("rate", None)
        return cls(**own | changes)

    @property
    def first_rate(self) -> float:
        return self.rate or (10.0 if self.optimiser == "sgd" else 0.02)
