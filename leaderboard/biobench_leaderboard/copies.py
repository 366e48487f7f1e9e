"""Finds the rows whose scores are another row's, also after rescaling or a little noise."""

from collections.abc import Sequence

import numpy as np

from biobench_leaderboard.entries import Entry

_SAME, _NEARLY_THE_SAME = 1 - 1e-9, 0.9999  # correlations of ranks


def mark_copies(entries: Sequence[Entry]) -> None:
    """The original is one that was rerun, or else the oldest."""
    varied = [entry for entry in entries if np.ptp(entry.sampled_ranks)]
    ordered = sorted(varied, key=lambda e: (e.checked != "rerun", e.result.record.created, e.label))
    if len(ordered) < 2:
        return
    alike = np.corrcoef([entry.sampled_ranks for entry in ordered])
    for at, entry in enumerate(ordered):
        for other, correlation in zip(ordered[:at], alike[at], strict=False):
            # Neighbouring settings of one system may well differ very little.
            is_one_system = entry.result.record.system == other.result.record.system
            if entry.checked != "rerun" and correlation > (
                _SAME if is_one_system else _NEARLY_THE_SAME
            ):
                entry.copy_of = other
                break
