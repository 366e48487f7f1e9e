"""Takes each contender up to its test trials: its faces are prepared, and its choices are made."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from biobench.components.contenders import Contender
from biobench.components.systems import System
from biobench.execution.scheduler import Goal, Scheduler
from biobench.pipeline.scorers import Scorer
from biobench.pipeline.tasks import Scoring
from biobench.protocols.plan import Plan
from biobench.results.storing import Scored
from biobench.workflows.choosing import Merit, best, merits, scorings_of
from biobench.workflows.embedding_tables import Tables
from biobench.workflows.preparing import Start, starts
from biobench.workflows.scoring import gathered, scored_trials
from biobench.workflows.summarising import summarised


@dataclass
class Contest:
    """A contender on a plan."""

    plan: Plan
    contender: Contender
    scorers: list[Scorer]  # for each of its systems
    start: Start  # of the first of them
    picks: list[Merit] = field(default_factory=list)  # for each split, if there is a choice

    @property
    def winners(self) -> list[System]:
        return [pick.scorer.system for pick in self.picks]

    @property
    def failure(self) -> str | None:
        for pick in (pick for pick in self.picks if pick.failure):
            values = [f"{name}={pick.scorer.system.given[name]}" for name in self.contender.choices]
            return f"with {' '.join(values)}, {pick.failure}"
        return None

    def scorings(self, plan: Plan) -> list[Scoring]:
        """Of its own plan, or of one of that plan's degraded ones."""
        if not self.picks:
            return self.scorers[0].of_all(plan.blocks)
        each = zip(plan.splits, self.picks, strict=True)
        return [scoring for both in each for scoring in scorings_of(plan.blocks, *both)]

    @property
    def scorer(self) -> Scorer:
        """Of a plan with one split."""
        return self.picks[0].scorer if self.picks else self.scorers[0]

    def scored(self, scheduler: Scheduler, plan: Plan) -> Goal[Scored]:
        if plan.labels:
            return summarised(scheduler, plan, self.scorer)
        scorings = self.scorings(plan)
        tasks = [scoring.task for scoring in scorings]
        return Goal(tasks, lambda: scored_trials(plan, *gathered(scheduler, plan, scorings)))


def prepared(
    scheduler: Scheduler, plan: Plan, contenders: Sequence[Contender], tables: Tables | None = None
) -> list[Contest]:
    systems = [system for contender in contenders for system in contender.systems]
    every, found = iter(starts(scheduler, plan, systems, tables)), []
    for contender in contenders:
        own = list(zip(contender.systems, islice(every, len(contender.systems)), strict=True))
        scorers = [Scorer(plan, system, start.sources) for system, start in own]
        found.append(Contest(plan, contender, scorers, own[0][1]))
    return found


def contests(
    scheduler: Scheduler, work: Sequence[tuple[Plan, Sequence[Contender]]], title: str
) -> list[Contest]:
    tables = Tables()
    found = [each for plan, own in work if own for each in prepared(scheduler, plan, own, tables)]
    choosing = [(c, split) for c in found if c.contender.choices for split in c.plan.splits]
    goals = [merits(scheduler, c.plan, split, c.scorers) for c, split in choosing]
    for (contest, _), own in zip(
        choosing, scheduler.reach(goals, f"{title}: choosing"), strict=True
    ):
        contest.picks.append(best(own))
    return found
