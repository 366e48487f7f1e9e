"""What a result's record says, as far as that is known without running its system."""

from collections.abc import Sequence
from datetime import UTC, datetime

import pandas as pd

from biobench.components.contenders import Contender
from biobench.components.systems import Stage
from biobench.evaluation.figures import all_figures
from biobench.evaluation.flat import flat_scores
from biobench.protocols.record import ProtocolRecord
from biobench.results.records import ComponentRecord, Metrics, Record
from biobench.results.storing import Scored

_INVERTED_AUC = 0.25


def new_record(
    protocol: ProtocolRecord, system: str, components: list[ComponentRecord], scored: Scored
) -> Record:
    trials = scored.trials
    figures = all_figures(trials, protocol, dev=scored.dev)
    record = Record(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        protocol=protocol,
        system=system,
        title="",
        label=system,
        settings={},
        is_summary="count" in trials,
        components=components,
        parameters={},
        seed=0,
        trained_on_test_subjects=seen_subjects(protocol.dataset, components, trials),
        metrics={name: Metrics(**own) for name, own in figures.items()},
        notes=flat_scores(trials),
        versions={},
        hardware={},
        cost=None,
        seconds={},
    )
    overlaps = [
        f"it was trained on {name}, which shares people with this protocol's data"
        for name in record.overlapping_training
    ]
    if scored.dev is not None and (seen := seen_subjects(protocol.dataset, components, scored.dev)):
        overlaps.append(
            f"it was trained on {seen} of the dev subjects, whose thresholds and choices may "
            "therefore not suit new people"
        )
    pooled = record.metrics["all"]
    is_inverted = pooled.auc < _INVERTED_AUC and not pooled.n_failed
    inverted = ["genuine trials score lower than impostors; are the labels or the scores reversed?"]
    return record.model_copy(update={"notes": [*record.notes, *overlaps, *inverted * is_inverted]})


def seen_subjects(dataset: str, components: Sequence[ComponentRecord], trials: pd.DataFrame) -> int:
    seen = {
        subject
        for component in components
        if (component.training_dataset or "").lower() == dataset
        for subject in component.training_subjects
    }
    return len(seen & {*trials["reference_subject"].unique(), *trials["probe_subject"].unique()})


def components_of(contender: Contender) -> list[ComponentRecord]:
    """One whose weights are among the choices is there once for each."""
    found = (component_record(stage) for system in contender.systems for stage in system.named)
    if not contender.choices:
        return list(found)
    return list({each.model_dump_json(): each for each in found}.values())


def component_record(stage: Stage) -> ComponentRecord:
    component = stage.entry.component
    return ComponentRecord(
        kind=component.kind,
        name=component.name,
        distribution=stage.entry.distribution,
        version=stage.entry.version,
        summary=component.summary,
        citation=component.citation,
        trained_on=_text(stage.arguments.get("trained_on")) or component.trained_on,
        **vars(stage.provenance),
    )


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""
