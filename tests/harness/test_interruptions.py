"""After any interruption, the same command continues and gives the same scores."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import biobench
from clusters import wait_until

METHOD = """
import time
from pathlib import Path

class Pause:
    def fit(self, X, y):
        with open("fits", "a") as file:
            file.write("x")
        while Path("hold").exists() and Path("fits").stat().st_size > 8:
            time.sleep(0.05)

    def transform(self, X):
        return X[:, :10]
"""
PROBES = 2  # small fits, with which every run begins
COMMAND = [
    sys.executable,
    "-m",
    "biobench",
    "run",
    "fam",
    "--data=fam=fam",
    "-shog+pause.py+cosine",
]


def start(*options, **settings):
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*COMMAND, *options], start_new_session=True, **pipes, **settings)


def finished(process):
    errors = process.communicate(timeout=120)[1]
    assert "Traceback" not in errors
    return process.returncode, errors


@pytest.fixture
def expected(fam, scratch):
    (scratch / "pause.py").write_text(METHOD)
    with pytest.warns(biobench.BiobenchWarning):
        table = biobench.run("fam", "hog+pause.py+cosine", data={"fam": fam}, out="first", jobs=0)
    biobench.clear_cache()
    assert len(Path("fits").read_text()) == PROBES + 15
    Path("fits").write_text("")
    return biobench.load_result(table["folder"][0]).trials()["score"]


def assert_stored_once(expected):
    (result,) = biobench.load_results(["results"])
    np.testing.assert_array_equal(result.trials()["score"], expected)


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_after_a_signal(expected, how, status):
    Path("hold").touch()
    process = start("-j1", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(lambda: Path("fits").stat().st_size > 8)
    os.killpg(process.pid, how)
    assert finished(process)[0] == status
    assert not biobench.load_results(["results"])
    Path("hold").unlink()
    assert finished(start("-j1"))[0] == 0
    # Only the fit that was cut off is repeated.
    assert len(Path("fits").read_text()) == 2 * PROBES + 15 + 1
    assert_stored_once(expected)


def test_after_a_write_fails_as_on_a_full_disk(expected, scratch):
    process = start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5)))
    status, errors = finished(process)
    assert status == 1
    assert "error: cannot write to the cache" in errors
    assert not list(scratch.glob("cache/*/*.partial"))
    assert finished(start())[0] == 0
    assert_stored_once(expected)


def test_two_runs_share_a_cache_and_an_output_folder(expected):
    assert [finished(process)[0] for process in (start("-j1"), start("-j1"))] == [0, 0]
    assert_stored_once(expected)


def test_an_image_that_changes_during_a_run_is_not_cached_as_the_old_one(fam, monkeypatch):
    def replace_an_image(out):
        (fam / "001_n.jpg").write_bytes((fam / "002_n.jpg").read_bytes())

    monkeypatch.setattr("biobench.workflows.run._check_writable", replace_an_image)
    changed = pytest.raises(biobench.InputError, match=r"001_n\.jpg changed during the run")
    with changed, pytest.warns(biobench.BiobenchWarning):
        biobench.run("fam", "hog", data={"fam": fam}, jobs=0)


HANGS = """
import time

CALLS = []

def stuck(image):
    CALLS.append(1)
    if len(CALLS) > {}:
        time.sleep(300)
    return image[::8, ::8]
"""
IMPATIENT = """
import sys
from biobench.cli import main
from biobench.execution import progress, scheduler
progress._SECONDS_BETWEEN_LINES = scheduler._STALLED_SECONDS = 1
sys.exit(main())
"""


@pytest.mark.parametrize(("jobs", "calls"), [("-j0", 0), ("-j1", 20)])
def test_a_method_that_hangs_is_named_and_the_others_are_stored(fam, scratch, jobs, calls):
    (scratch / "hangs.py").write_text(HANGS.format(calls))
    (scratch / "fine.py").write_text("def fine(image): return image[::8, ::8]")
    systems = ["-shangs.py+cosine", "-shog+cosine", *["-sfine.py+cosine"] * (jobs != "-j0")]
    command = [sys.executable, "-c", IMPATIENT, "run", "fam", "--data=fam=fam", jobs, *systems]
    with (scratch / "log").open("w") as log:
        process = subprocess.Popen(
            command, stderr=log, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        )
    try:
        wait_until(lambda: len([*scratch.glob("results/fam/[!.]*")]) == len(systems) - 1)
        wait_until(lambda: "running stuck for" in (scratch / "log").read_text())
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    finally:
        process.kill()
    assert len(biobench.load_results(["results"])) == len(systems) - 1


@pytest.mark.parametrize(
    "command",
    [
        ["run", "fam", "--data=fam=fam", "-shog", "-j0", "--out=full"],
        ["export", "RESULT", "--format=csv", "--out=full"],
        ["export", "fam", "--data=fam=fam", "--format=list", "-j0", "--out=full"],
        ["report", "--html=full"],
    ],
    ids=" ".join,
)
def test_a_full_disk_names_the_place(cli, fam, command):
    (row,) = cli("run", "fam", "--data=fam=fam", "-shog", "-j0", "--json").json
    cli("report", "--html=first")  # so that the caches are written
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, before[1]))
    try:
        output = cli(*(row["folder"] if word == "RESULT" else word for word in command))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert output.status == 1
    assert output.errors[0].startswith("error: cannot write full")


def test_a_run_that_exceeds_the_memory_gets_one_line(cli, fam, monkeypatch):
    monkeypatch.setattr("biobench.protocols.plan.trial_table", lambda _: np.empty(1 << 58))
    output = cli("run", "fam", "--data=fam=fam", "-shog", "-j0")
    assert (output.status, len(output.err.splitlines())) == (1, 1)
    assert "fam: not enough memory (Unable to allocate 2.00 EiB" in output.err
