"""What the benchmarks share: timing a call, and watching a command."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]
BIOBENCH = Path(sys.executable).with_name("biobench")
sys.path.append(str(ROOT / "tests"))  # for the peers and simulations that the tests use too


def once(work):
    """The result, and the seconds."""
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def best(work, seconds=1.0):
    """The result, and the least time of at least two runs and `seconds`, or of one long run."""
    times = []
    while sum(times) < (seconds if len(times) > 1 else 4 * seconds):
        result, taken = once(work)
        times.append(taken)
    return result, min(times)


def watched(command, others=(), **options):
    """Seconds, and peaks of resident memory in GB: of all processes, the first, and any other."""
    start, peaks = time.perf_counter(), (0, 0, 0)
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, **options)
    while process.poll() is None:
        with suppress(psutil.Error):
            children = [c for each in (process, *others) for c in each.children(recursive=True)]
            first, *rest = (each.memory_info().rss / 1e9 for each in (process, *children))
            now = first + sum(rest), first, max(rest, default=0)
            peaks = tuple(map(max, peaks, now, strict=True))
        with suppress(psutil.TimeoutExpired):
            process.wait(0.1)
    if process.returncode:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - start, *peaks


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
