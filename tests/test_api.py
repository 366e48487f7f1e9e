"""The public names are documented, their examples run, and the manual builds as a site."""

import doctest
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import biobench
import biobench_leaderboard
from browser import launch

ROOT = Path(__file__).parents[1]
PUBLIC = {
    f"{package.__name__}.{name}": getattr(package, name)
    for package in (biobench, biobench_leaderboard)
    for name in package.__all__
}
FUNCTIONS = [name for name, thing in PUBLIC.items() if inspect.isfunction(inspect.unwrap(thing))]
CONSTRUCTED = ["OperatingPoints", "Scores", "Searches", "Steps", "TorchModel", "View"]
DOCUMENTED = [*FUNCTIONS, *(f"biobench.{name}" for name in CONSTRUCTED)]


def examples():
    """Of the public functions, classes and methods. The one that empties the cache is last."""
    found = [
        test
        for name, thing in PUBLIC.items()
        if name in FUNCTIONS or inspect.isclass(thing)
        for test in doctest.DocTestFinder().find(thing, name, globs={})
        if test.examples
    ]
    return sorted(found, key=lambda test: test.name == "biobench.clear_cache")


@pytest.mark.parametrize("name", DOCUMENTED)
def test_docstring_has_every_parameter_and_an_example(name):
    text = inspect.getdoc(PUBLIC[name]) or ""
    section = "".join(re.findall(r"(?m)^Args:\n((?: .*\n)+)", text))
    described = re.findall(r"(?m)^    \**(\w+): \S", section)
    assert described == list(inspect.signature(PUBLIC[name]).parameters)
    assert ">>> " in text.partition("\nExamples:\n")[2]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")
@pytest.mark.parametrize("example", examples(), ids=lambda example: example.name)
def test_example_runs(example, cache, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BIOBENCH_CACHE", str(cache))
    example.globs = {
        "__name__": "__main__",
        "biobench": biobench,
        "biobench_leaderboard": biobench_leaderboard,
    }
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=flags)
    assert not runner.run(example, out=report.append).failed, "".join(report)


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    return folder


def test_reference_has_every_public_function(manual):
    page = (manual / "api.html").read_text("utf-8")
    headings = {re.sub(r"<.*?>|&para;|\s", "", h) for h in re.findall(r"(?s)<h3.*?</h3>", page)}
    assert set(DOCUMENTED) - headings == set()


def test_manual_works_from_disk_and_asks_no_host(manual):
    requests, errors = [], []
    with sync_playwright() as playwright:
        page = launch(playwright).new_page(offline=True, color_scheme="dark")
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((manual / "studies.html").as_uri())
        expect(page.locator("body")).to_have_attribute("data-md-color-scheme", "slate")

        page.locator("article a[href*='finetune.py']").first.click()
        expect(page.locator("article")).to_contain_text("import biobench")

        page.get_by_role("textbox", name="Search").press_sequentially("cmc")
        found = page.locator(".md-search-result a[href*='api.html'][href$='#biobench.cmc']")
        expect(found).to_be_attached(timeout=30_000)
    assert [url for url in requests if not url.startswith(("file:", "blob:", "data:"))] == []
    assert errors == []


def test_the_benchmarks_use_only_names_that_exist():
    """They take too long to run here."""
    text = "\n".join(path.read_text("utf-8") for path in ROOT.glob("benchmarks/*.py"))
    used = set(re.findall(r"(?<![\w.])(?<!from )(biobench\.\w+)", text))
    assert "biobench.run" in used
    assert used <= PUBLIC.keys()
