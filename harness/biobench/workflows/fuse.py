"""Fuses stored results, with weights that are fitted on the dev trials or on the other folds."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biobench.components.configuring import configure
from biobench.components.grammar import DEFAULT_FUSER
from biobench.components.naming import named, using
from biobench.components.registry import registry
from biobench.components.systems import Stage, label_of
from biobench.core.contracts import Array
from biobench.core.digests import digest
from biobench.core.errors import ComponentError, InputError, describe
from biobench.evaluation.thresholds import best_threshold, dev_of_folds
from biobench.pipeline.combining import fitted_fuser, fused
from biobench.pipeline.isolation import isolated
from biobench.protocols.record import ProtocolRecord
from biobench.protocols.table import trials_digest
from biobench.results.records import Cost, Record
from biobench.results.storing import Result, Scored, load_result, store
from biobench.workflows.describing import component_record, new_record


def fuse(
    *results: str | Path,
    name: str | None = None,
    fuser: str = DEFAULT_FUSER,
    out: str | Path = "results",
) -> Result:
    r"""Combine the scores of stored results into a new result, and store that.

    The results share one protocol. It needs dev trials or folds, so that the fusion is not fitted
    on the trials that test it.

    Args:
        *results: The folders of two or more results.
        name: The name to show; by default it lists theirs.
        fuser: The method that makes one score of theirs.
        out: The folder for the results.

    Examples:
        >>> from pathlib import Path
        >>> protocol = 'extends = "synthetic-gallery"\ndev_subjects.last = "g03"'
        >>> _ = Path("with-dev.toml").write_text(protocol)
        >>> table = biobench.run("with-dev.toml", "hog", settings={"hog.pca": [2, 9]}, jobs=0)
        >>> biobench.fuse(*table.folder.unique(), name="Both").record.title
        'Both'
    """
    loaded = sorted(map(load_result, results), key=lambda each: each.record.label)
    protocol = _common_protocol(loaded)
    with using():
        entry = registry().find(named(fuser), "fuser")
        (stage,) = configure(fuser, [entry], {}, {"random_state": 0, "device": "cpu"})[0].stages
        scored = _fused(stage, protocol, [*map(_tables_of, loaded)])
    record = _record([each.record for each in loaded], stage, scored, name or "")
    record = record.model_copy(update={"fused_from": [r.folder.resolve().name for r in loaded]})
    return store(Path(out), digest(protocol.identity, record.label, scored.scores), record, scored)


def _common_protocol(results: Sequence[Result]) -> ProtocolRecord:
    if len({result.folder.resolve() for result in results}) < max(2, len(results)):
        raise InputError("fuse takes two or more results, each of them once")
    protocol = results[0].record.protocol
    for other in (result.record.protocol for result in results):
        if other.identity != protocol.identity:
            names = f"{protocol.title} and {other.title}"
            if other.title == protocol.title:
                names = f"two versions or copies of {protocol.title}"
            raise InputError(
                f"the results are on {names}; only those on the same trials can be fused"
            )
    if protocol.degradation:
        raise InputError(
            "the weights would be fitted on degraded trials; fuse the clean results, or run "
            "-s A,B with --degrade"
        )
    if not (protocol.has_folds or protocol.dev_sha256):
        raise InputError(
            f"{protocol.name} has neither dev trials nor folds, so the weights would be fitted on "
            "the test trials; give it dev_subjects or, if it has training subjects, run -s A,B"
        )
    return protocol


def _tables_of(result: Result) -> Scored:
    trials = result.trials()
    if trials_digest(trials) != result.record.protocol.trials_sha256:
        raise InputError(f"{result.folder}: scores.parquet lacks the trials that result.json names")
    return Scored(trials, result.dev_trials())


def _fused(stage: Stage, protocol: ProtocolRecord, parts: Sequence[Scored]) -> Scored:
    trials, dev = parts[0].trials, parts[0].dev
    tested = np.column_stack([each.scores[0] for each in parts])
    fitting = np.column_stack([each.scores[-1] for each in parts])  # the same, without dev trials
    genuine = (trials if dev is None else dev)["genuine"].to_numpy()
    scores, thresholds, of_dev = (
        np.empty(len(tested)),
        np.empty(len(tested)),
        np.empty(len(fitting)),
    )
    for own, chosen in _splits(trials, protocol, dev):
        fit = partial(_fit_and_fuse, stage, fitting[chosen], genuine[chosen], tested[own])
        of_dev[chosen], scores[own] = isolated(fit) if stage.is_guest else fit()
        thresholds[own] = best_threshold(of_dev[chosen], genuine[chosen])
    trials = trials.assign(score=scores, **{"threshold": thresholds} if protocol.has_folds else {})
    return Scored(trials, None if dev is None else dev.assign(score=of_dev))


def _splits(
    trials: pd.DataFrame, protocol: ProtocolRecord, dev: pd.DataFrame | None
) -> Iterator[tuple[Array, Array]]:
    if protocol.has_folds:
        yield from dev_of_folds(trials, protocol.dev_folds, dev)
    elif dev is not None:
        yield np.ones(len(trials), bool), np.ones(len(dev), bool)


def _fit_and_fuse(stage: Stage, fitting: Array, genuine: Array, tested: Array) -> list[Array]:
    try:
        fuser = fitted_fuser(stage, fitting, genuine)
        return [fused(fuser, fitting), fused(fuser, tested)]
    except InputError:
        raise
    except Exception as error:
        raise ComponentError(f"{stage.name} failed: {describe(error)}") from error


def _record(parts: Sequence[Record], stage: Stage, scored: Scored, title: str) -> Record:
    how = f" by {stage.name}" * (stage.name != DEFAULT_FUSER)
    system = f"fused({'; '.join(part.title or part.system for part in parts)}){how}"
    components = [*(c for part in parts for c in part.components), component_record(stage)]
    record = new_record(parts[0].protocol, system, components, scored)
    costs = [part.cost.model_dump() for part in parts if part.cost]
    is_timed = len(costs) == len(parts) and all(p.hardware == parts[0].hardware for p in parts)
    settings = _settings(parts)
    notes = [note for each in (*parts, record) for note in each.notes]
    if scored.dev is None and any(part.is_fitted is not False for part in parts):
        notes.append(
            "its weights come from the other folds' scores, and a part that was fitted has trained "
            "on this fold's subjects for those; -s A,B avoids that"
        )
    details = {
        "settings": settings,
        "title": title,
        "origin": parts[0].origin,
        "label": label_of(title or system, settings),
        "swept": list(dict.fromkeys(name for part in parts for name in part.swept)),
        "notes": list(dict.fromkeys(notes)),
        "hardware": parts[0].hardware if is_timed else {},
        "cost": Cost(**{k: sum(c[k] for c in costs) for k in costs[0]}) if is_timed else None,
    }
    return record.model_copy(update=details)


def _settings(parts: Sequence[Record]) -> dict[str, Any]:
    """Those of all parts, so that a board can tell a sweep of fusions."""
    settings: dict[str, Any] = {}
    for number, part in enumerate(parts, 1):
        chosen = {name: f"choose({','.join(map(str, own))})" for name, own in part.choices.items()}
        for name, value in (part.settings | chosen).items():
            settings[f"{name} ({number})" if name in settings else name] = value
    return settings
