"""A study as one command, beside the same runs made one by one."""

import argparse
import os
import tempfile
from pathlib import Path

from measuring import BIOBENCH, heading, row, watched

SYSTEMS = ["mobilefacenet", "skinmatch", "skinmatch,mobilefacenet"]
DEGRADATIONS = ["blur=2", "resolution=48", "masks=1"]


def run(london, cache, systems, degradations):
    """Seconds, and the peak of memory in all processes."""
    options = [*(f"-s{s}" for s in systems), *(f"--degrade={d}" for d in degradations)]
    with tempfile.TemporaryDirectory() as out:
        command = [BIOBENCH, "run", "london-dev", f"--data=london={london}", "--out", out, *options]
        return watched(command, env=os.environ | {"BIOBENCH_CACHE": str(cache)})[:2]


def main(london):
    runs = [([system], [degradation]) for system in SYSTEMS for degradation in DEGRADATIONS]
    heading("Run", "Seconds", "Ratio", "GB")
    with tempfile.TemporaryDirectory() as scratch:
        study, memory = run(london, Path(scratch, "study"), SYSTEMS, DEGRADATIONS)
        row("as one study", f"{study:.0f}", "", f"{memory:.1f}")
        others = {
            "the same again": [run(london, Path(scratch, "study"), SYSTEMS, DEGRADATIONS)],
            "one by one, with one cache": [run(london, Path(scratch, "one"), *r) for r in runs],
        }
    for name, found in others.items():
        seconds, memory = zip(*found, strict=True)
        row(name, f"{sum(seconds):.0f}", f"{sum(seconds) / study:.2f}×", f"{max(memory):.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("london", type=Path)
    main(**vars(parser.parse_args()))
