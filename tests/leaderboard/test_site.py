"""The site, in Chromium and in Firefox."""

import csv
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

import biobench
from biobench_leaderboard import compare, site
from browser import PROGRAMS, launch

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")

NASTY = '<script>alert(1)</script><img src=x onerror="alert(2)"> a_b&c $x^$'
only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


@pytest.fixture(scope="module")
def folder(_results, tmp_path_factory):
    """One system has a nasty name, and the sweep's default was also run by itself."""
    folder = tmp_path_factory.mktemp("site")
    results = shutil.copytree(_results, folder / "results")
    changes = {"clean/lbp-*": {"label": NASTY, "system": NASTY}, "*/hog+dmml-*": {"swept": []}}
    for pattern, change in changes.items():
        path = next(results.glob(f"{pattern}/result.json"))
        path.write_text(json.dumps(json.loads(path.read_bytes()) | change))
    return site(folder / "site", results).parent


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module", params=PROGRAMS)
def browser(playwright, request):
    if not shutil.which(PROGRAMS[request.param]):
        pytest.skip(f"needs {request.param}")
    yield (browser := launch(playwright, request.param))
    browser.close()


@pytest.fixture
def visit(browser, folder):
    pages, problems = [], []

    def visit(address, **options):
        pages.append(page := browser.new_page(**options))
        page.set_default_timeout(20_000)
        for event in ("pageerror", "dialog"):
            page.on(event, lambda what: problems.append(what))
        page.goto(f"{folder.as_uri()}/{address}")
        return page

    yield visit
    for page in pages:
        page.close()
    assert not problems


def names(page, table="ranking"):
    return page.locator(f"#{table} tbody tr:visible th a").all_inner_texts()


@only_chromium
def test_every_page_is_whole_private_and_fits_a_phone(visit, folder):
    page, problems = visit("index.html", viewport={"width": 360, "height": 700}), []
    page.on(
        "request", lambda r: r.url.startswith((folder.as_uri(), "data:")) or problems.append(r.url)
    )
    page.on("requestfailed", lambda request: problems.append(request.url))
    linked, places = set(), set()
    for file in folder.rglob("*.html"):
        page.goto(file.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, file
        assert page.locator("img").count() == (file.name == "masked.html")
        linked |= set(page.evaluate("[...document.links].map(a => a.href.replace(/\\?[^#]*/, ''))"))
        ids = page.evaluate("[...document.querySelectorAll('[id]:not(svg *)')].map(e => e.id)")
        assert len(ids) == len(set(ids)), file
        places |= {file.as_uri(), *(f"{file.as_uri()}#{name}" for name in ids)}
    assert not problems
    own = {link for link in linked if link.startswith("file:")}
    assert own <= places
    assert {link.partition("#")[0] for link in own} == {f.as_uri() for f in folder.rglob("*.html")}


@only_chromium
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing(visit, folder, scheme):
    system = next(folder.glob("systems/hog-[0-9a-f]?????.html")).relative_to(folder)
    pages = ["index.html", "protocols/masked.html", system]
    for address in pages + ["about.html", "reported.html"] * (scheme == "light"):
        found = Axe().run(visit(address, color_scheme=scheme))
        assert not found.violations_count, found.generate_report()


def test_names_stay_text_and_a_link_lands_on_its_result(visit):
    page = visit("protocols/clean.html")
    expect(page.locator(".picked")).to_contain_text(NASTY)
    page.locator("#ranking a", has_text="alert(1)").click()
    expect(page.locator("h1")).to_have_text(NASTY)
    assert f"-s '{NASTY}'" in page.locator(".command").inner_text()
    expect(page.locator(".result:target h2")).to_contain_text("On clean")


def test_sweeps_fold_and_sort_and_filter_live_in_the_address(visit):
    page = visit("protocols/synthetic-makeup.html")
    assert names(page) == ["hog+dmml", "tplbp+nn"]
    page.locator("#ranking .fold").click()
    assert [name[:15] for name in names(page)] == ["hog+dmml", *["hog+dmml dmml.k"] * 2, "tplbp+nn"]
    for heading, first in (
        ("AUC", "hog+dmml"),
        ("AUC", "tplbp+nn"),
        ("EER", "hog+dmml"),
        ("EER", "tplbp+nn"),
    ):
        page.locator("#ranking thead button", has_text=re.compile(f"^{heading}")).press("Enter")
        assert names(page)[0] == first
    page.reload()
    assert names(page) == ["tplbp+nn", "hog+dmml"]
    page.get_by_label("Filter systems").fill("K=9 dmml")
    page.reload()
    assert names(page) == names(page, "operating_points") == ["hog+dmml dmml.k=9 §"]


def test_a_reader_picks_systems_and_gets_the_figures_of_compare(visit, folder):
    page = visit("protocols/synthetic-makeup.html?show=")
    for name in ("hog+dmml dmml.k=9 §", "hog+dmml"):
        page.get_by_label("Add a system").select_option(label=name)
    page.locator("select.kind").select_option("roc")
    page.reload()
    expect(page.locator(".picked li")).to_have_count(2)
    folders = [next(folder.parent.glob(f"results/*/hog+dmml{end}-*")) for end in ("_dmml.k=9", "")]
    expected = compare(*folders).set_index("metric").loc["accuracy"]
    found = page.evaluate("difference(...shownResults())")
    assert [found[key] for key in ("value", "low", "high", "p")] == pytest.approx(
        expected[["difference", "low", "high", "p_value"]].tolist(), abs=1e-5
    )
    assert f"{found['p']:.3f}" in page.locator(".paired tbody").inner_text()

    page.locator(".chart").hover(position={"x": 700, "y": 200})
    fmr, tar = map(float, page.locator(".reading tr").nth(1).locator("td").all_inner_texts())
    trials = biobench.load_result(folders[0]).trials()
    fmrs, fnmrs, _ = biobench.Scores(
        *(trials["score"][trials["genuine"] == k] for k in (1, 0))
    ).roc()
    assert 2 < fmr < 30
    assert np.hypot(100 * fmrs - fmr, 100 - 100 * fnmrs - tar).min() < 0.1
    stroke = "e => getComputedStyle(e).stroke"
    colour = page.locator(".picked li path").last.evaluate(stroke)
    card = visit("index.html").locator(".card", has_text="synthetic-makeup")
    assert card.locator("tr", has_text="hog+dmml").first.locator("line").evaluate(stroke) == colour


def test_on_a_phone_names_stay_and_only_figures_scroll(visit):
    page = visit("protocols/synthetic-makeup.html", viewport={"width": 360, "height": 200})
    scroll = page.locator("#ranking .scroll")
    assert scroll.evaluate("e => (e.scrollLeft = 400, e.scrollLeft)") > 200
    assert 0 < page.locator("#ranking tbody th").first.bounding_box()["x"] < 30
    assert page.evaluate(
        "[...document.querySelectorAll('.scroll')].every(e => e.scrollHeight <= e.clientHeight + 1)"
    )


@only_chromium
def test_a_table_can_be_skipped_printed_and_downloaded(visit):
    page = visit("protocols/synthetic-makeup.html")
    page.locator("#ranking .skip").press("Enter")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.closest('section').id") == "compare"

    def downloaded(selector):
        with page.expect_download() as download:
            page.locator(selector).first.click()
        return Path(download.value.path()).read_text("utf-8-sig")

    rows = list(csv.DictReader(io.StringIO(downloaded("#ranking a[download$=csv]"))))
    assert (
        rows[0]["Accuracy (%) ↑"] == page.locator("#ranking td.best").first.inner_text().split()[0]
    )
    assert r"hog+dmml & \textbf{" in downloaded("#ranking a[download$=tex]")
    for selector in ("#compare .save", "figure .save"):
        assert re.fullmatch(r"(?s)<svg .*tplbp\+nn.*</svg>", downloaded(selector))
    page.emulate_media(media="print")
    assert len(names(page)) == len(rows) == 4
