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
        while Path("hold").exists() and Path("fits").stat().st_size > 6:
            time.sleep(0.05)

    def transform(self, X):
        return X[:, :10]
"""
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
    assert len(Path("fits").read_text()) == 15
    Path("fits").write_text("")
    return biobench.load_result(table["folder"][0]).trials()["score"]


def assert_stored_once(expected):
    (result,) = biobench.load_results(["results"])
    np.testing.assert_array_equal(result.trials()["score"], expected)


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_after_a_signal(expected, how, status):
    Path("hold").touch()
    process = start("-j1", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(lambda: Path("fits").stat().st_size > 6)
    os.killpg(process.pid, how)
    assert finished(process)[0] == status
    assert not biobench.load_results(["results"])
    Path("hold").unlink()
    assert finished(start("-j1"))[0] == 0
    assert len(Path("fits").read_text()) == 15 + 1  # only the fit that was cut off is repeated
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
