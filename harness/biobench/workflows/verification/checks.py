"""All the checks of a result, and those that need nothing but its files and its protocol."""

import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biobench.components.naming import using
from biobench.components.random_states import random_state_kept
from biobench.components.registry import registry
from biobench.core.errors import InputError, some
from biobench.evaluation.figures import all_figures
from biobench.evaluation.thresholds import fold_thresholds
from biobench.evaluation.weights import weights_of
from biobench.execution.scheduler import Scheduler
from biobench.faces.degrading import Degrader
from biobench.protocols.data import DataPaths, Datasets
from biobench.protocols.loading import load_protocol
from biobench.protocols.plan import Plan, make_plan
from biobench.protocols.schema import Protocol
from biobench.results.records import Record
from biobench.results.storing import Scored, load_result, result_folders
from biobench.results.verifications import Status, Verifications
from biobench.workflows.describing import seen_subjects
from biobench.workflows.verification.declarations import check_declarations, installed_degraders
from biobench.workflows.verification.outcomes import Failed, NotChecked
from biobench.workflows.verification.rerun import rerun_sample
from biobench.workflows.verification.trials import check_trials

_Finding = tuple[str, Status, str]


def verify(
    folder: str | Path | Sequence[str | Path],
    data: DataPaths | None = None,
    *,
    protocol: str | Path | None = None,
    jobs: int | None = None,
    record: str | Path | None = None,
) -> pd.DataFrame:
    """Check that stored results are what they claim to be, by computing them again.

    Args:
        folder: One or several, in or below which every result is checked.
        data: From the names of datasets to where they are. Trials are rerun only if their data is
            at hand.
        protocol: The file of a protocol that is not installed.
        jobs: How many worker processes: all cores by default, and 0 to stay in this process.
        record: A file to which the findings are added, for `report` to show.

    Returns:
        A row per result and check, whose `status` is "passed", "FAILED" or "not checked".

    Examples:
        >>> _ = biobench.run("synthetic-gallery", "hog", jobs=0)
        >>> set(biobench.verify("results", jobs=0).status)
        {'passed'}
    """
    places = [folder] if isinstance(folder, str | Path) else folder
    folders, datasets = result_folders(places), Datasets(data)
    if not folders:
        raise InputError(f"no results in {some(map(str, places))}")
    own = load_protocol(protocol) if protocol else None
    is_begun = record and Path(record).exists()
    verifications = Verifications.read(record) if record and is_begun else Verifications()
    rows = []
    # All is computed anew, as the cache may hold the very scores that are in question.
    with (
        tempfile.TemporaryDirectory(prefix="biobench-") as empty,
        Scheduler(jobs, progress=True, folder=Path(empty, "entries")) as scheduler,
        random_state_kept(),
        using(),
    ):
        for each in folders:
            findings = list(_findings(each, own, datasets, scheduler))
            rows += [(str(each), *finding) for finding in findings]
            if record:
                verifications.add(each, {check: status for check, status, _ in findings})
                verifications.write(Path(record))
    return pd.DataFrame(rows, columns=["result", "check", "status", "detail"])


def _findings(
    folder: Path, own: Protocol | None, datasets: Datasets, scheduler: Scheduler
) -> Iterator[_Finding]:
    try:
        result = load_result(folder)
        record, trials, dev = result.record, result.kept_trials(), result.dev_trials()
    except InputError as error:
        yield "schema", "FAILED", str(error)
        return
    yield (
        "schema",
        "passed",
        f"format {record.format_version}, {weights_of(trials).trials:,} trials",
    )
    yield _run("figures", lambda: _figures(record, trials, dev))
    try:
        # Only by an installed name: a path in a submission must never be opened.
        name = record.protocol.name
        known = own if own and own.name == name else None
        protocol = known or load_protocol(registry().find(name, "protocol").component.target)
    except InputError as error:
        yield "trials", "FAILED", f"{error}; for your own protocol, give --protocol FILE"
        return
    try:
        degraders = installed_degraders(record, protocol)
    except (Failed, InputError, NotChecked) as error:
        yield "trials", "not checked" if isinstance(error, NotChecked) else "FAILED", str(error)
        return
    try:
        plan = _plan_on_the_same_data(protocol, record, datasets, degraders)
    except (Failed, InputError, NotChecked) as error:
        yield "data", "not checked" if isinstance(error, NotChecked) else "FAILED", str(error)
        plan = None
    yield (trial_list := _run("trials", lambda: check_trials(record, trials, protocol, plan)))
    yield _run("system", lambda: check_declarations(record, protocol))
    if trial_list[1] != "FAILED":
        yield _run(
            "scores", lambda: rerun_sample(record, Scored(trials, dev), protocol, plan, scheduler)
        )


def _run(name: str, check: Callable[[], str]) -> _Finding:
    try:
        return name, "passed", check()
    except NotChecked as reason:
        return name, "not checked", str(reason)
    except (Failed, InputError) as reason:
        return name, "FAILED", str(reason)


def _figures(record: Record, trials: pd.DataFrame, dev: pd.DataFrame | None) -> str:
    claimed = {name: metrics.model_dump() for name, metrics in record.metrics.items()}
    found = all_figures(trials, record.protocol, dev=dev)
    if record.format_version == 1:  # it had fewer figures
        found = {name: _only(own, claimed.get(name, own)) for name, own in found.items()}
    if wrong := list(_differences(claimed, found, "metrics")):
        raise Failed(some(wrong, 2))
    seen = seen_subjects(record.protocol.dataset, record.components, trials)
    if seen != record.trained_on_test_subjects:
        raise Failed(
            f"it was trained on {seen} test subjects, and says {record.trained_on_test_subjects}"
        )
    if "fold" in trials:
        if (trials.groupby("fold")["threshold"].nunique(dropna=False) != 1).any():
            raise Failed("a fold has more than one threshold")
        kinds = {component.kind for component in record.components}
        may_fit = kinds & {"classifier", "normaliser", "fuser"} or record.has_fitted_matcher
        if dev is not None or not (may_fit or record.choices or record.protocol.degradation):
            expected = fold_thresholds(trials, record.protocol.dev_folds, dev)
            if not np.allclose(trials["threshold"], expected):
                source = "other folds" if dev is None else "dev trials"
                raise Failed(f"the thresholds are not the best ones of the {source}")
    return "all follow from the scores"


def _only(figures: dict[str, Any], like: dict[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in figures.items() if name in like}
    with suppress(KeyError, TypeError, ValueError):  # then they differ
        kept["folds"] = [_only(*both) for both in zip(kept["folds"], like["folds"], strict=True)]
    return kept


def _differences(claimed: Any, found: Any, name: str) -> Iterator[str]:
    if isinstance(claimed, list) and isinstance(found, list):
        claimed, found = dict(enumerate(claimed)), dict(enumerate(found))
    if isinstance(claimed, dict) and isinstance(found, dict):
        for key in claimed | found:
            yield from _differences(
                claimed.get(key, "absent"), found.get(key, "absent"), f"{name}.{key}"
            )
    elif claimed != found:
        numbers = isinstance(claimed, int | float) and isinstance(found, int | float)
        if not (numbers and math.isclose(claimed, found, abs_tol=1e-9)):
            yield f"{name} is {str(claimed)[:40]}, and should be {str(found)[:40]}"


def _plan_on_the_same_data(
    protocol: Protocol, record: Record, datasets: Datasets, degraders: Sequence[Degrader]
) -> Plan | None:
    if not datasets.has(protocol):
        return None
    theirs = record.protocol.fingerprint, record.protocol.training_fingerprint
    errors, plans = [], []
    for with_images in (True, False):  # embeddings also score the samples that a copy lacks
        try:
            plans.append(
                make_plan(
                    protocol,
                    datasets.of(protocol),
                    with_images,
                    False,
                    degraders,
                    not record.is_summary,
                )
            )
        except InputError as error:
            errors.append(error)
        else:
            if (plans[-1].record.fingerprint, plans[-1].record.training_fingerprint) == theirs:
                return plans[-1]
    if not plans:
        raise errors[0]
    pinned = protocol.published
    if pinned and (pinned.fingerprint, pinned.training_fingerprint or theirs[1]) == theirs:
        is_incomplete = all(plan.record.as_published is False for plan in plans)
        if is_incomplete:
            raise NotChecked("it names the published set, and the data given is another")
    is_tested_alike = theirs[0] in [plan.record.fingerprint for plan in plans]
    raise Failed(
        f"its {'training' if is_tested_alike else 'test'} images are not those of this data"
    )
