"""Stores the scores of a system that cannot be a plugin as a result."""

from pathlib import Path

import numpy as np
import pandas as pd

from biobench.core.contracts import Array
from biobench.core.datasets import Sample
from biobench.core.digests import digest
from biobench.core.errors import InputError, MissingData, warn
from biobench.core.identifiers import match_ids
from biobench.exchange.columns import below_header, numbers, refuse, spaced_fields
from biobench.exchange.spreadsheets import table_text
from biobench.exchange.tables import find_header
from biobench.exchange.trial_lists import SIDE_COLUMNS
from biobench.protocols.data import DataPaths, Datasets
from biobench.protocols.loading import load_protocol
from biobench.protocols.plan import Plan, make_plan
from biobench.results.records import ComponentRecord
from biobench.results.storing import Result, store
from biobench.workflows.describing import new_record
from biobench.workflows.export_trials import blind_names
from biobench.workflows.origins import origin_of
from biobench.workflows.scoring import scored_trials

_BLIND_NAME = r"images/[0-9a-f]{6}-\d+\.png"


def import_scores(
    protocol: str | Path,
    file: str | Path,
    system: str,
    *,
    data: DataPaths | None = None,
    out: str | Path = "results",
    distance: bool = False,
    trained_on: str | None = None,
) -> Result:
    """Store the scores that another system gave to a protocol's trials, as a result.

    Args:
        protocol: Its name, or its file.
        file: A table with a reference, a probe and a score for each trial. A blank score marks a
            failed trial. The names are those of `export_trials`, or the samples' own ids or paths.
        system: The name to show.
        data: From the names of datasets to where they are.
        out: The folder for the results.
        distance: Whether lower scores mean more alike.
        trained_on: The system's training data, which the leaderboard shows.

    Examples:
        Here the scores of `hog` stand for those of another system:

        >>> table = biobench.run("synthetic-gallery", "hog", jobs=0)
        >>> trials = biobench.load_result(table.folder[0]).trials()
        >>> trials[["reference", "probe", "score"]].to_csv("acme.csv", index=False)
        >>> biobench.import_scores("synthetic-gallery", "acme.csv", "Acme 3").record.label
        'Acme 3'
    """
    loaded, path = load_protocol(protocol), Path(file)
    datasets = Datasets(data)
    dataset, table = datasets.of(loaded), _table(path)
    is_blind = bool(table["probe"].iloc[:1].str.fullmatch(_BLIND_NAME).all())
    if loaded.faces.masks and not is_blind:
        raise InputError(
            f"{loaded.name} masks its probes, so score the images of `biobench export --format "
            "trials`, under the names that they have there"
        )
    plan = make_plan(loaded, dataset, with_images=is_blind, keep_scores=True)
    try:
        values = _in_order(plan, table, path, is_blind)
    except MissingData as error:  # it may cover just the trials whose images this copy has
        try:
            plan = make_plan(loaded, dataset, with_images=True, keep_scores=True)
            values = _in_order(plan, table, path, is_blind)
        except InputError:
            raise error from None
    for difference in plan.differences:
        warn(f"{loaded.name}: {difference}")
    values = -values if distance else values
    if np.isnan(values).all():
        raise InputError(f"{path} holds no scores")

    component = ComponentRecord(
        kind="imported",
        name=system,
        distribution="",
        version="",
        citation="",
        trained_on=trained_on,
        training_dataset=None,
        training_subjects=[],
        weights_sha256=None,
        precision="unknown",
    )
    scored = scored_trials(plan, values)
    record = new_record(plan.record, system, [component], scored)
    record = record.model_copy(update={"origin": origin_of(plan, [], datasets)})
    if record.metrics["all"].auc < 0.4:
        raise InputError(f"{path}: genuine trials score worse than impostors; check --distance")
    if failed := record.metrics["all"].n_failed:
        warn(f"{failed:,} trials have no score, and count as failed")
    return store(
        Path(out), digest(plan.record.identity, system, values, trained_on), record, scored
    )


def _table(path: Path) -> pd.DataFrame:
    text = table_text(path)
    if header := find_header(text, SIDE_COLUMNS | {"score": ("similarity",)}, path):
        table = below_header(text, header, path)
    elif (table := spaced_fields(text, path)).shape[1] == 3:  # as Kaldi writes them
        table = table.set_axis(["reference", "probe", "score"], axis=1)
    else:
        raise InputError(f"{path} has no header row with the columns reference, probe and score")
    names = {side: table[side].str.replace("\\", "/") for side in SIDE_COLUMNS}
    return pd.DataFrame(names | {"score": numbers(table["score"], path)})


def _in_order(plan: Plan, table: pd.DataFrame, path: Path, is_blind: bool) -> Array:
    """The score of each of the plan's trials. A pair may be written the other way round."""
    spelt = pd.concat([table["reference"], table["probe"]])
    if usual := {other: s.id for s in plan.images.samples for other in s.other_ids}:
        spelt = spelt.map(usual).fillna(spelt)
    codes, names = spelt.factorize()
    if is_blind:
        first_rows = plan.members.rows[np.cumsum(plan.members.sizes) - plan.members.sizes]
        name_of_set = names.get_indexer(blind_names(plan)[first_rows])
    else:
        paths = [each.samples[0].path if len(each.samples) == 1 else Path() for each in plan.sets]
        sets = [Sample(each.id, "", own) for each, own in zip(plan.sets, paths, strict=True)]
        name_of_set = np.array(match_ids(names.tolist(), sets))

    def keys(pairs: Array) -> Array:
        return np.where((pairs < 0).any(axis=1), -1, pairs[:, 0] * len(names) + pairs[:, 1])

    wanted = keys(name_of_set[np.concatenate([block.pairs() for block in plan.blocks])])
    written = codes.reshape(2, -1).T
    straight, swapped = (pd.Series(keys(each), table.index) for each in (written, written[:, ::-1]))
    given = table.assign(key=straight.where(straight.isin(wanted), swapped))
    shown = table["reference"] + " " + table["probe"]
    refuse(~given["key"].isin(wanted), shown, path, f"is no trial of {plan.protocol.name} here")
    given = given[["key", "score"]].drop_duplicates()
    refuse(given["key"].duplicated(), shown, path, "has two different scores")
    places = pd.Index(given["key"]).get_indexer(pd.Index(wanted))
    if (places < 0).any():
        example = pd.concat([plan.trials, plan.dev_trials]).iloc[int(np.argmax(places < 0))]
        such_as = "" if is_blind else f", such as '{example['reference']} {example['probe']}'"
        raise MissingData(
            f"{path} lacks {np.sum(places < 0):,} of the {len(wanted):,} trials{such_as}"
        )
    return given["score"].to_numpy()[places]
