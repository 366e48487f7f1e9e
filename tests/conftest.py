import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
import tomllib
import venv
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings
from hypothesis.internal.conjecture import providers
from packaging.requirements import Requirement

from biobench.cli import main
from biobench.components.registry import registry
from biobench_protocols.datasets.synthetic import generate

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
# It would also draw constants of whatever modules are loaded, which depends on the tests before.
providers._get_local_constants = providers.Constants


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if (
        report.skipped
        and os.environ.get("BIOBENCH_NO_SKIPS")
        and "CUDA" not in str(report.longrepr)
    ):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the real data in ../shared")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("CACHE", "DATA", "MODELS"):
            patch.setenv(f"BIOBENCH_{name}", str(tmp_path_factory.mktemp(name.lower())))
        for model in SHARED.glob("models/*.onnx"):
            shutil.copy(model, os.environ["BIOBENCH_MODELS"])
        yield


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty working folder with its own cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BIOBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path


@pytest.fixture(scope="session")
def _pairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    generate(folder, pairs=40, galleries=0)
    (folder / "manifest.csv").unlink()
    for path in list(folder.iterdir()):
        subject, view = path.stem.split("_")
        path.rename(folder / f"{subject[-3:]}_{'n' if view == 'bare' else 'm'}.jpg")
    return folder


@pytest.fixture
def fam(_pairs, scratch):
    """40 generated subjects in FAM's layout, free to be changed."""
    return Path(shutil.copytree(_pairs, scratch / "fam"))


@dataclass
class Output:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def errors(self):
        return [line for line in self.err.splitlines() if line.startswith("error:")]


@pytest.fixture
def cli(capfd, scratch):
    def run(*arguments):
        capfd.readouterr()
        status = main([str(argument) for argument in arguments])
        return Output(status, *capfd.readouterr())

    return run


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a module as a distribution with an entry point, and returns the module."""
    site = tmp_path / "site"
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    names = []

    def install(source, name="stranger", registers=""):
        source = "import biobench\nimport numpy as np\n" + textwrap.dedent(source)
        if registers:
            listed = [item.split(":") for item in registers.split()]
            components = ", ".join(
                f"biobench.Component('{k}', '{c.lower()}', {c})" for k, c in listed
            )
            source += (
                f"\n@biobench.hookimpl\ndef biobench_components():\n    return [{components}]\n"
            )
        (site / f"{name}.py").write_text(source, "utf-8")
        info = site / f"{name}-1.0.dist-info"
        info.mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[biobench]\n{name} = {name}\n")
        names.append(name)
        sys.modules.pop(name, None)
        monkeypatch.syspath_prepend(site)  # also clears the import system's caches
        registry.cache_clear()
        registry()
        return sys.modules.get(name)

    yield install
    for name in names:
        sys.modules.pop(name, None)
    registry.cache_clear()


@dataclass
class Fresh:
    wheel: Path
    programs: Path
    environment: dict

    def run(self, folder, *command):
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
            options = {"cwd": folder, "env": self.environment, "start_new_session": True}
            process = subprocess.Popen(command, stdout=out, stderr=errors, **options)
            try:
                status = process.wait(600)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # whatever it left in the background
            for file in (out, errors):
                file.seek(0)
            assert status == 0, out.read() + errors.read()
            return out.read()


def copy_declared_libraries(site):
    """With their bytecode, which is a minute quicker. pip installs what they need in turn."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for requirement in project["dependencies"]:
        for source in top_level_paths(metadata.distribution(Requirement(requirement).name)):
            (shutil.copytree if source.is_dir() else shutil.copy2)(source, site / source.name)


def link_torch(site):
    """With CUDA's libraries, it takes gigabytes."""
    prefixes = ("torch", "triton", "nvidia", "cuda")
    libraries = [each for each in metadata.distributions() if each.name.startswith(prefixes)]
    for source in set().union(*map(top_level_paths, libraries)):
        (site / source.name).symlink_to(source)


def top_level_paths(library):
    names = {file.parts[0] for file in library.files} - {"..", "__pycache__"}
    return {Path(library.locate_file(name)) for name in names}


@pytest.fixture(scope="session")
def fresh(tmp_path_factory):
    """A new virtual environment with the wheel and its declared dependencies, and nothing else."""
    is_shared = "PYTEST_XDIST_WORKER" in os.environ
    folder = tmp_path_factory.getbasetemp() / ("../fresh" if is_shared else "fresh")
    (folder := folder.resolve()).mkdir(exist_ok=True)
    programs = folder / "venv/bin"
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    environment["BIOBENCH_CACHE"] = str(folder / "cache")
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # what is used is compiled once
    with FileLock(folder / "lock"):
        if not (folder / "ready").exists():
            venv.create(folder / "venv", with_pip=True)
            site = next(folder.glob("venv/lib/*/site-packages"))
            copy_declared_libraries(site)
            link_torch(site)
            build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
            subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
            fresh = Fresh(next(folder.glob("*.whl")), programs, environment)
            wanted = ["-c", ROOT / "constraints.txt", f"{fresh.wheel}[cluster,torch]", "pytest"]
            fresh.run(folder, "pip", "install", "--quiet", "--no-compile", *wanted)
            (folder / "ready").touch()
    return Fresh(next(folder.glob("*.whl")), programs, environment)


def pytest_collection_modifyitems(items):
    """The files with few, long tests go first, so that no worker is left alone with one."""
    items.sort(key=lambda item: item.path.parent.name != "tests")
