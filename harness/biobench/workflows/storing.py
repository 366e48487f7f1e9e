"""Stores each result of a run when its tasks have ended, without waiting for the others."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from biobench.core.digests import digest
from biobench.execution.scheduler import Goal, Scheduler
from biobench.pipeline.tasks import Scoring
from biobench.protocols.data import Datasets
from biobench.protocols.plan import Plan
from biobench.results.storing import Result, Scored, store
from biobench.results.trials import scores_sha256
from biobench.workflows.contests import Contest
from biobench.workflows.origins import origin_of
from biobench.workflows.recording import Recorder
from biobench.workflows.request import Failure
from biobench.workflows.scoring import first_failure, gathered, reversed_scores, scored_trials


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
        clean = contest.scorings(contest.plan)
        for plan in (contest.plan, *contest.plan.degraded):
            own = contest.scorings(plan) if plan.record.degradation else clean
            tasks = [scoring.task for scoring in (*clean, *own)]
            yield Goal(tasks, partial(self._finish, contest, plan, clean, own))

    def _finish(
        self, contest: Contest, plan: Plan, clean: Sequence[Scoring], scorings: Sequence[Scoring]
    ) -> Result | Failure:
        contender = contest.contender
        if cause := first_failure(self._scheduler, clean):
            return Failure(plan.protocol.name, contender.label, cause)
        if cause := first_failure(self._scheduler, scorings):
            return Failure(plan.record.title, contender.label, cause)
        scored = scored_trials(plan, *gathered(self._scheduler, plan, clean))
        scores = scored.scores[0]
        details: dict[str, Any] = {"origin": origin_of(plan, contender.stages, self._datasets)}
        if plan.record.degradation:  # it keeps the clean run's thresholds and dev scores
            degraded = gathered(self._scheduler, plan, scorings)[0][: len(scores)]
            scored = Scored(scored.trials.assign(score=degraded), scored.dev)
            details["clean_scores_sha256"] = scores_sha256(scores)
        given = contender, contest.winners, scorings, contest.start.notes
        record = self._recorder.record(plan, scored, *given).model_copy(update=details)
        if cause := reversed_scores(
            contender.systems[0], scores, plan.trials["genuine"].to_numpy()
        ):
            return Failure(plan.protocol.name, contender.label, cause)
        named = contender.title, contender.name, record.parameters, record.seed
        further = filter(None, [record.swept, record.choices])
        key = digest(plan.record.identity, named, *scored.scores, *further)
        return store(self._out, key, record, scored)
