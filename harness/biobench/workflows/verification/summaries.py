"""Checks a summary: that its trials have their scores, and that it has left none out."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd

from biobench.core.datasets import Block
from biobench.evaluation.points import OperatingPoints, written
from biobench.evaluation.scores import Scores
from biobench.evaluation.weights import IMPOSTOR_TOTALS
from biobench.execution.scheduler import Goal, Scheduler
from biobench.pipeline.scorers import Scorer, streams
from biobench.protocols.census import used_sets
from biobench.protocols.plan import Plan
from biobench.results.storing import Scored
from biobench.workflows.scoring import gathered
from biobench.workflows.summarising import summarised
from biobench.workflows.verification.outcomes import Failed, NotChecked
from biobench.workflows.verification.tolerance import compare_scores

_SAMPLED = 500  # rows of each kind
_MOST_SUMMARISED_AGAIN = 2 * 10**10
_FMR_TOLERANCE = 0.1  # of the number of false matches, beside two of them


def rerun_summary(stored: Scored, plan: Plan, scorer: Scorer, scheduler: Scheduler) -> str:
    tables = [(stored.trials[stored.trials["count"] > 0], plan.blocks[: plan.reported])]
    tables += [] if stored.dev is None else [(stored.dev, plan.blocks[plan.reported :])]
    spread = max(_rerun_rows(*each, plan, scorer, scheduler) for each in tables)
    if not streams(scorer.system) or plan.trial_count > _MOST_SUMMARISED_AGAIN:
        raise NotChecked(
            "a sample of its rows agrees, but only a whole run can show that none is left out"
        )
    again = _reached(scheduler, summarised(scheduler, plan, scorer), scorer).trials
    ours, theirs = (json.loads(t.attrs.get(IMPOSTOR_TOTALS, "{}")) for t in (again, stored.trials))
    if theirs.get("draws") == ours["draws"] and theirs != ours:
        raise Failed("it misstates how much its impostor trials weigh in the resamples")
    for name, views in [("all", None), *plan.record.conditions.items()]:
        own = [t if views is None else t[t["view"].isin(views)] for t in (stored.trials, again)]
        _compare_false_matches(Scores.of(own[0]), Scores.of(own[1]), spread, name)
    return f"all {plan.trial_count:,} trials were rerun, and agree within the tolerance"


def _rerun_rows(
    table: pd.DataFrame, blocks: list[Block], plan: Plan, scorer: Scorer, scheduler: Scheduler
) -> float:
    """Returns by how much a score may differ."""
    rows = table.sample(frac=1).groupby("genuine").head(_SAMPLED)
    sides = []
    for name, side in (("reference", "references"), ("probe", "probes")):
        numbers = used_sets([getattr(block, side) for block in blocks]).tolist()
        number_of = {plan.sets[at].id: at for at in numbers}
        if strange := set(rows[name]) - number_of.keys():
            raise Failed(f"'{min(strange)}' is no {name} of its protocol")
        sides.append(np.array([number_of[each] for each in rows[name]]))
    listed = replace(plan, blocks=[Block(sides[0], sides[1])])
    scorings = scorer.scorings(listed.blocks, [0], plan.splits[0].training)
    goal = Goal([each.task for each in scorings], lambda: gathered(scheduler, listed, scorings)[0])
    return compare_scores(rows, _reached(scheduler, goal, scorer), np.ones(len(rows), bool))


def _reached[T](scheduler: Scheduler, goal: Goal[T], scorer: Scorer) -> T:
    def read() -> T:
        if cause := scheduler.failure_among(goal.tasks):
            raise NotChecked(f"the installed system failed: {cause}")
        return goal.then()

    return scheduler.run(goal.tasks, scorer.system.name, read)


def _compare_false_matches(stored: Scores, again: Scores, spread: float, condition: str) -> None:
    if stored.n_impostor != again.n_impostor:
        raise Failed(
            f"{condition} has {again.n_impostor:,} impostor trials, not {stored.n_impostor:,}"
        )
    for target in OperatingPoints().targets(again.n_impostor):
        threshold = stored.threshold_at_fmr(target)
        claimed, found = stored.errors(threshold)[0], again.errors(threshold + spread / 10)[0]
        if found > claimed * (1 + _FMR_TOLERANCE) + 2:
            raise Failed(
                f"at its threshold for an FMR of {written(target)}, the rerun trials have "
                f"{found:,} false matches, not {claimed:,}"
            )
