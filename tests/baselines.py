"""The committed results."""

from pathlib import Path

import biobench

RESULTS = Path(__file__).parents[1] / "leaderboard/results"


def undegraded(*patterns):
    """The folders that match."""
    folders = [folder for pattern in patterns for folder in RESULTS.glob(pattern)]
    return [f for f in folders if not biobench.load_result(f).record.protocol.degradation]
