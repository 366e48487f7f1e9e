"""The users' components in a task, and what they were seen to read."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from biobench.components.footprints import Footprint, contents, is_variable, start_watching
from biobench.components.registry import Registered
from biobench.components.systems import Stage


@dataclass(frozen=True)
class Guests:
    entries: tuple[Registered, ...] = ()
    are_live: bool = False  # the task has to run in the calling process, or in a copy of it
    are_fitted: bool = False  # it has to run in a process that ends with it

    @classmethod
    def among(cls, stages: Iterable[Stage]) -> Guests:
        guests = [stage for stage in stages if stage.is_guest]
        is_live, is_fitted = any(s.is_live for s in guests), any(s.is_fitted for s in guests)
        return cls(tuple(stage.entry for stage in guests), is_live, is_fitted)

    def __bool__(self) -> bool:
        return bool(self.entries)

    @property
    def are_watched(self) -> bool:
        """The calling process is spared that, as nothing that it computes is kept."""
        return bool(self) and (self.are_fitted or not self.are_live)

    def load(self) -> None:
        start_watching()
        for entry in self.entries:
            entry.load()
            entry.scope().reads.lately.clear()

    def opened(self) -> AbstractContextManager[None]:
        """For a task that calls its only guest many times."""
        return self.entries[0].scope().opened() if len(self.entries) == 1 else nullcontext()

    def footprint(self) -> Footprint:
        """What a fit wrote and read again stays in it, as that may pass between splits."""
        found: Footprint = {}
        for scope in (entry.scope() for entry in self.entries):
            written = () if self.are_fitted else scope.reads.written
            own = {path for path in written if not is_variable(path)}
            found |= {path: each for path, each in scope.footprint().items() if path not in own}
        return found

    def report(self) -> dict[str, Any]:
        """With the files that this very task needed, whatever the process did before it."""
        footprint = self.footprint() if self.are_watched else {}
        reads = [entry.scope().reads for entry in self.entries]
        needed = {path for r in reads for path in (r.at_import | r.lately) - r.written}
        return {"footprint": footprint, "needed": sorted(needed & contents(footprint).keys())}
