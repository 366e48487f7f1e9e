"""The main commands and their Python calls, with an empty and a warm cache, at two sizes.

The faces are generated: 168 subjects, and ten times as many, which is the size of `lfwcrop`.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from measuring import BIOBENCH, heading, once, row, watched

import biobench
import biobench_leaderboard as leaderboard
from biobench_protocols.datasets.synthetic import generate

FEATURES = ("lbp", "hog", "sift", "tplbp")
GRID = [f"{feature}+{learner}" for feature in FEATURES for learner in ("nca", "lmnn", "dmml")]
GRID.append(f"{','.join(FEATURES)}+mdmml")


def command(*arguments):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return partial(subprocess.run, [BIOBENCH, *map(str, arguments)], check=True, **quiet)


def cold_and_warm(work):
    biobench.clear_cache()
    return [f"{once(work)[1]:.2f} s" for _ in range(2)]


def faces(folder, subjects):
    (path := folder / f"faces-{subjects}").mkdir()
    generate(path, pairs=subjects, galleries=0)
    return path


def score_file(path, count):
    random = np.random.default_rng(0)
    labels = np.where(random.random(count) < 0.1, 1, -1)
    np.savetxt(path, np.column_stack([labels, random.normal(labels, 1)]), ("%d", "%.6f"))
    return path


def commands_at(folder, subjects):
    data, out = {"fbd": faces(folder, subjects)}, folder / f"results-{subjects}"
    given, systems = f"--data=fbd={data['fbd']}", ["sift+dmml", "lbp+dmml"]
    run = partial(biobench.run, "fbd", systems, data=data, out=out, progress=False)
    first, second = run()["folder"]
    scores, site = score_file(folder / "scores.txt", 600 * subjects), folder / "site"
    listed, photos = folder / "acme.csv", biobench.files_in(data["fbd"])[:2]
    biobench.load_result(first).trials()[["reference", "probe", "score"]].to_csv(
        listed, index=False
    )
    jobs = {
        "`run` of two systems": (
            ["run", "fbd", given, "--out", out, *(f"-s{s}" for s in systems)],
            run,
        ),
        "`data check`": (
            ["data", "check", "synthetic-makeup", data["fbd"]],
            partial(biobench.check_data, "synthetic-makeup", data["fbd"]),
        ),
        "`verify` with the data": (["verify", first, given], partial(biobench.verify, first, data)),
        "`compare`": (["compare", first, second], partial(leaderboard.compare, first, second)),
        "`report`": (["report", out], partial(leaderboard.report, out)),
        "`report --html`": (["report", out, "--html", site], partial(leaderboard.site, site, out)),
        "`eval` of 600 scores a subject": (["eval", scores], partial(leaderboard.evaluate, scores)),
        "`export` for bob": (
            ["export", first, "--format=bob", "--out", folder / "bob"],
            partial(biobench.export, first, "bob", folder / "bob"),
        ),
        "`import`": (
            ["import", "fbd", listed, "--system=Acme", given, "--out", folder / "imported"],
            partial(
                biobench.import_scores, "fbd", listed, "Acme", data=data, out=folder / "imported"
            ),
        ),
        "`fuse`": (
            ["fuse", first, second, "--out", folder / "fused"],
            partial(biobench.fuse, first, second, out=folder / "fused"),
        ),
        "`match`": (
            ["match", *photos, "-s", "hog", "--crop=none"],
            partial(biobench.match, *photos, "hog", crop="none"),
        ),
    }
    for name, (arguments, call) in jobs.items():
        row(name, f"{subjects:,}", *cold_and_warm(command(*arguments)), *cold_and_warm(call))


def grid(folder, subjects, jobs):
    """Seconds with an empty cache, seconds when repeated, and peak memory."""
    path = folder / f"faces-{subjects}"
    arguments = ["run", "fbd", f"--data=fbd={path if path.exists() else faces(folder, subjects)}"]
    arguments += [f"--out={folder / f'grid-{subjects}-{jobs}'}", *(f"-s{name}" for name in GRID)]
    biobench.clear_cache()
    cores = sorted(os.sched_getaffinity(0))[:jobs]
    cold, memory, *_ = watched(
        [BIOBENCH, *arguments],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    )
    warm = once(command(*arguments))[1]
    repeated = f"{warm:.1f} s, {warm / cold:.1%}"
    row(f"{subjects:,}", jobs, f"{cold:.1f} s", repeated, f"{memory:.2f} GB")


def main(folder, largest):
    os.environ["BIOBENCH_CACHE"] = str(folder / "cache")
    warnings.simplefilter("ignore", biobench.BiobenchWarning)
    for argument in ("--help", "list"):
        seconds = statistics.median(once(command(argument))[1] for _ in range(9))
        print(f"`biobench {argument}`: {seconds:.2f} s")
    heading("Command", "Subjects", "Empty cache", "Warm", "In Python, empty", "Warm")
    for subjects in (168, 1680):
        commands_at(folder, subjects)
    heading("The grid and MDMML, subjects", "Cores", "Empty cache", "Repeated", "Memory")
    for subjects, jobs in ((168, 2), (1680, 1), (1680, 2), (largest, 2)):
        grid(folder, subjects, jobs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--largest", type=int, default=8933, help="subjects; FBD's by default")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args().largest)
