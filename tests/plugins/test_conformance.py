"""Every built-in passes `plugin check`."""

from contextlib import closing
from types import SimpleNamespace

import pytest

import biobench
from biobench.components.registry import KINDS, registry
from biobench.execution.workers import Processes

# These need a file that is not shipped; tests/plugins checks them on files that it makes.
WITHOUT_WEIGHTS = {
    "hardnet-pp",
    "onnx",
    "sface",
    "sphereface",
    "mobilefacenet",
    "hybrid",
    "yunet",
    "yunet-160",
}
BUILT_IN = [
    entry.component.name
    for entry in registry().of(*set(KINDS) - {"dataset", "protocol"})
    if entry.distribution == "biobench" and entry.component.name not in WITHOUT_WEIGHTS
]


@pytest.fixture(scope="module", autouse=True)
def _one_worker_for_all():
    """Starting one takes longer than most checks."""
    with closing(Processes(1)) as pool, pytest.MonkeyPatch.context() as patch:
        shared = SimpleNamespace(submit=pool.submit, close=lambda: None)
        patch.setattr("biobench.workflows.authoring.method_checks.Processes", lambda _: shared)
        yield


@pytest.mark.parametrize("name", ["mobilefacenet", "hybrid", "yunet", "yunet-160"])
def test_the_built_ins_that_download_their_weights_pass(shared, name):
    assert set(biobench.check_plugin(name)["status"]) == {"passed"}


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=[pytest.mark.slow] * (n in ("hardnet", "porenet"))) for n in BUILT_IN],
)
@pytest.mark.filterwarnings("ignore:PCA keeps fewer")
def test_every_built_in_passes(name):
    table = biobench.check_plugin(name)
    assert set(table["status"]) == {"passed"}, table.to_string()
