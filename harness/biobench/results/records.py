"""The content of `result.json`."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from biobench.protocols.record import ProtocolRecord

FORMAT_VERSION = 2
TABLE_NAMES = ("scores.parquet", "summary.parquet")
_Amount = Annotated[float, Field(ge=0, le=1e12)]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class ComponentRecord(_Record):
    kind: str
    name: str
    distribution: str
    version: str
    summary: str = ""
    citation: str
    trained_on: str | None
    training_dataset: str | None
    training_subjects: list[str]
    weights_sha256: str | None
    precision: str


class Metrics(_Record):
    """The figures that every condition has. The others are kept as they are."""

    model_config = ConfigDict(frozen=True, extra="allow")

    auc: float
    eer: float
    n_genuine: int
    n_impostor: int
    n_failed: int


class Cost(_Record):
    """On one core, as first computed."""

    template_seconds: _Amount
    comparison_seconds: _Amount
    template_bytes: _Amount


class Origin(_Record):
    """What it takes to run it again. A path starts from the run's working folder."""

    summary: str = ""  # of the protocol
    protocol_file: str = ""  # unless the protocol is installed
    data: str = ""
    plugins: list[str] = []  # .py files
    packages: list[str] = []  # with their versions
    files: dict[str, str] = {}  # by the value of a setting, or by the name of a table of embeddings
    elsewhere: list[str] = []  # the names of files outside that folder, whose paths are not kept


class Record(_Record):
    format_version: PositiveInt = FORMAT_VERSION  # in which it was stored
    created: str
    protocol: ProtocolRecord
    system: str
    title: str  # to show in place of the system, or ""
    label: str  # that or the system, and its settings
    settings: dict[str, Any]  # the parameters that differ from their defaults
    swept: list[str] = []  # settings of which its run tried several values
    choices: dict[str, list[Any]] = {}  # settings that each split chose, and from which values
    chosen: dict[str, list[Any]] = {}  # their value in each split
    fused_from: list[str] = []  # the folders' names, if `biobench fuse` made it
    is_summary: bool = False  # it keeps only some of its impostor trials, in summary.parquet
    clean_scores_sha256: str | None = None  # of the same system without the degradation
    components: list[ComponentRecord]
    parameters: dict[str, Any]
    seed: int
    is_fitted: bool | None = None  # on its splits' training subjects; None for unknown
    has_fitted_matcher: bool = False  # whose thresholds come from training pairs, not other folds
    trained_on_test_subjects: int
    metrics: dict[str, Metrics]
    notes: list[str]
    origin: Origin | None = None
    versions: dict[str, str]
    hardware: dict[str, Any]
    cost: Cost | None
    seconds: dict[str, float]  # per stage, as first computed

    @property
    def table_name(self) -> str:
        return TABLE_NAMES[self.is_summary]

    @property
    def overlapping_training(self) -> list[str]:
        """Its declared training sets that are known to share people with the protocol's data."""
        known = [_letters(name) for name in self.protocol.shares_people_with]
        declared = dict.fromkeys(each.trained_on for each in self.components)
        return [text for text in declared if text and any(name in _letters(text) for name in known)]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())
