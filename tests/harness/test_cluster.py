import os
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest

import biobench
from biobench.core.storage import CacheEntry
from biobench.execution import cluster as dask_pool
from biobench.execution.requirements import Requirements
from biobench.execution.scheduler import Scheduler
from biobench.protocols.data import Datasets
from biobench.workflows.request import Study, resolve
from clusters import cluster, wait_until

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")

PLUGIN = """
    import os, time
    from pathlib import Path

    class Pixels:
        view = biobench.View((8, 8), "grey")
        def extract(self, faces):
            if Path("hold").exists():
                Path("hold").rename(f"held-by-{os.getppid()}")
                time.sleep(300)
            return np.array([face.image.ravel() for face in faces])

    class Crash(Pixels):
        def extract(self, faces):
            os._exit(1)
"""
SYSTEMS = ["pixels+dmml", "lbp,hog+mdmml", "orb"]


def scores(systems=SYSTEMS, **options):
    biobench.clear_cache()
    table = biobench.run("fam", systems, data={"fam": "fam"}, **options)
    return np.array([biobench.load_result(f).trials()["score"] for f in table["folder"]])


@pytest.fixture
def with_plugin(install):
    module = install(PLUGIN, registers="extractor:Pixels extractor:Crash")
    return os.environ | {"PYTHONPATH": str(Path(module.__file__).parent)}


def test_scores_equal_the_local_runs_whatever_dies(with_plugin, install, fam, scratch):
    expected = scores(jobs=2)
    with cluster(scratch, [with_plugin] * 2) as dask:
        with pytest.raises(biobench.RunError, match="crash: its process died") as raised:
            scores(["crash", lambda image: image[::9, ::9]], scheduler=dask.address)
        assert raised.value.table["system"].tolist() == ["lambda"]

        def kill_the_worker_at_work():
            wait_until(lambda: list(scratch.glob("held-by-*")))
            pid = int(next(scratch.glob("held-by-*")).name.rpartition("-")[2])
            next(worker for worker in dask.workers if worker.pid == pid).kill()

        (scratch / "hold").touch()
        threading.Thread(target=kill_the_worker_at_work).start()
        np.testing.assert_array_equal(scores(scheduler=dask.address), expected)
        assert sorted(worker.poll() is None for worker in dask.workers) == [False, True]

        # A worker outlives a run, and must not go on with the code that it loaded then.
        install(PLUGIN.replace("(8, 8)", "(5, 5)"), registers="extractor:Pixels")
        edited = scores("pixels+dmml", scheduler=str(scratch / "scheduler.json"))
        np.testing.assert_array_equal(edited, scores("pixels+dmml", jobs=1))
        assert not np.allclose(edited[0], expected[0])


def test_a_worker_without_the_plugin_is_reported_before_any_work(with_plugin, cli, fam, scratch):
    with cluster(scratch, [with_plugin, os.environ], nanny=True) as dask:
        output = cli("run", "fam", "--data=fam=fam", "-spixels", "--scheduler", dask.address)
    assert output.status == 2
    assert output.errors[0].count("worker tcp://127.0.0.1") == 1
    assert "cannot load 'pixels' (ModuleNotFoundError" in output.errors[0]
    assert biobench.cache_info().bytes < 10_000  # not one face


def test_what_else_a_worker_may_lack(with_plugin, install, fam):
    from_the_run = {"random_state": 0, "device": "cpu"}
    request = resolve(
        Study("fam", [("", "pixels")], {}, {}, ()),
        Datasets({"fam": fam}),
        from_the_run,
        Scheduler(0, False),
    )
    (marker := CacheEntry.of("marker")).write([])
    requirements = Requirements.of(request.work, marker)
    assert requirements.unmet() == []
    marker.path.unlink()
    shutil.rmtree(fam)
    install(PLUGIN + "    # edited", registers="extractor:Pixels")
    requirements.versions["numpy"] = "0.1"
    found = "\n".join(requirements.unmet())
    for lack in (
        "not 0.1",
        "other code or files of 'pixels'",
        "not share the cache",
        "lacks the data",
    ):
        assert lack in found


def test_a_scheduler_without_workers_or_a_file_is_named(cli, fam, scratch, monkeypatch):
    monkeypatch.setattr(dask_pool, "_FIRST_WORKER_SECONDS", 0.2)
    run = ("run", "fam", "--data=fam=fam", "-shog", "--scheduler")
    with cluster(scratch, []) as dask:
        assert "has no workers" in cli(*run, dask.address).errors[0]
    assert "no scheduler file gone.json" in cli(*run, "gone.json").errors[0]
    assert "no Dask scheduler at" in cli(*run, "nonsense://127.0.0.1:x").errors[0]
