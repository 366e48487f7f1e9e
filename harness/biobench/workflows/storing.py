"""Stores each result of a run when its tasks have ended, without waiting for the others."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from biobench.core.digests import digest
from biobench.execution.scheduler import Goal, Scheduler
from biobench.protocols.data import Datasets
from biobench.protocols.plan import Plan
from biobench.results.storing import Result, Scored, store
from biobench.results.trials import scores_sha256
from biobench.workflows.contests import Contest
from biobench.workflows.origins import origin_of
from biobench.workflows.recording import Recorder
from biobench.workflows.request import Failure
from biobench.workflows.scoring import reversed_scores


class Storing:
    def __init__(self, scheduler: Scheduler, seed: int, out: Path, datasets: Datasets) -> None:
        self._datasets = datasets
        self._scheduler, self._recorder, self._out = scheduler, Recorder(scheduler, seed), out

    def goals(self, contest: Contest) -> Iterator[Goal[Result | Failure]]:
        """That of the clean result, and then one for each degradation."""
        if cause := contest.failure:
            failure = Failure(contest.plan.protocol.name, contest.contender.label, cause)
            yield Goal([], lambda: failure)
            return
        clean = contest.scored(self._scheduler, contest.plan)
        for plan in (contest.plan, *contest.plan.degraded):
            own = contest.scored(self._scheduler, plan) if plan.record.degradation else clean
            yield Goal([*clean.tasks, *own.tasks], partial(self._finish, contest, plan, clean, own))

    def _finish(
        self, contest: Contest, plan: Plan, clean: Goal[Scored], own: Goal[Scored]
    ) -> Result | Failure:
        contender = contest.contender
        if cause := self._scheduler.failure_among(clean.tasks):
            return Failure(plan.protocol.name, contender.label, cause)
        if cause := self._scheduler.failure_among(own.tasks):
            return Failure(plan.record.title, contender.label, cause)
        scored = clean.then()
        if cause := reversed_scores(contender.systems[0], scored.trials):
            return Failure(plan.protocol.name, contender.label, cause)
        details: dict[str, Any] = {"origin": origin_of(plan, contender.stages, self._datasets)}
        if plan.record.degradation:  # it keeps the clean run's thresholds and dev scores
            details["clean_scores_sha256"] = scores_sha256(scored.scores[0])
            thresholds = {
                name: scored.trials[name] for name in ["threshold"] if name in scored.trials
            }
            scored = Scored(own.then().trials.assign(**thresholds), scored.dev)
        given = contender, contest.winners, own.tasks, contest.start.notes
        record = self._recorder.record(plan, scored, *given).model_copy(update=details)
        named = contender.title, contender.name, record.parameters, record.seed
        further = filter(None, [record.swept, record.choices])
        key = digest(plan.record.identity, named, *scored.scores, *further)
        return store(self._out, key, record, scored)
