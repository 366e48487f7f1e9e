"""biobench as a stranger gets it: from the wheel, outside the checkout."""

import json
import subprocess
import tomllib
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from zipfile import ZipFile

import pytest
from packaging.specifiers import SpecifierSet

from biobench_protocols.datasets.synthetic import generate
from clusters import cluster

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_file_of_the_packages_and_no_other(fresh):
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT)
    files = [name.partition("/") for name in listed.decode().splitlines() if (ROOT / name).exists()]
    expected = {rest for top, _, rest in files if top != "docs" and rest.startswith("biobench")}
    assert {n for n in ZipFile(fresh.wheel).namelist() if ".dist-info" not in n} == expected


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        pytest.param("demo", ["porenet", "mdmml"], marks=pytest.mark.slow),
        ("synthetic-makeup -s hog,lbp+mdmml", ["mdmml"]),
    ],
)
def test_it_runs_without_torch_and_makes_a_site(fresh, tmp_path, arguments, shown):
    where = fresh.run(tmp_path, "python", "-c", "import biobench; print(biobench.__file__)")
    assert Path(where.strip()).is_relative_to(fresh.programs.parent)
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError(name='torch')")
    fresh = replace(fresh, environment=fresh.environment | {"PYTHONPATH": str(tmp_path)})
    printed = fresh.run(tmp_path, "biobench", "run", *arguments.split())
    assert all(name in printed for name in shown)
    for command in (
        "run synthetic-gallery -s skinmatch",
        "train porenet --protocol synthetic-gallery --out w",
    ):
        said = fresh.run(tmp_path, "bash", "-c", f"! biobench {command} 2>&1")
        assert "this needs PyTorch: pip install torch" in said.splitlines()[-1]
        assert "Traceback" not in said
    fresh.run(tmp_path, "biobench", "report", "--html", "site")
    assert "mdmml" in (tmp_path / "site/index.html").read_text("utf-8")


def test_a_new_plugin_runs_on_a_csv_dataset_through_dask_and_stands_on_the_site(fresh, tmp_path):
    fresh.run(tmp_path, "biobench", "plugin", "new", "newcomer", "--kind", "matcher")
    fresh.run(tmp_path, "pip", "install", "--quiet", "./newcomer")
    (tmp_path / "faces").mkdir()
    generate(tmp_path / "faces", pairs=20, galleries=0)
    (tmp_path / "mine.toml").write_text('engine = "gallery-query"\ndataset = "csv"')
    command = ["biobench", "run", "mine.toml", "--data=csv=faces", "-snewcomer", "--json"]
    with cluster(tmp_path, [fresh.environment] * 2, fresh.programs, nanny=True) as dask:
        (row,) = json.loads(fresh.run(tmp_path, *command, "--scheduler", dask.address))
    assert (row["metrics"]["n_genuine"], row["metrics"]["n_impostor"]) == (20, 380)
    fresh.run(tmp_path, "biobench", "report", "--html", "site")
    page = (tmp_path / "site/protocols/mine.html").read_text("utf-8")
    assert f"{100 * row['metrics']['eer']:.1f}" in page.split(">newcomer</a>")[1].split("</td>")[0]


def test_every_pin_installs_on_the_oldest_python_that_is_promised():
    promised = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"]
    oldest, lines = promised.removeprefix(">="), (ROOT / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    needs = {
        name: found.metadata.get("Requires-Python", "")
        for name, version in pins.items()
        for found in metadata.distributions(name=name)
        if found.version.partition("+")[0] == version
    }
    assert len(needs) >= len(pins) - 3  # the others are for other environments
    assert [name for name in needs if oldest not in SpecifierSet(needs[name])] == []
