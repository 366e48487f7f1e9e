"""The site, in Chromium."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

import biobench
from biobench_leaderboard import boards, site
from browser import launch

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")

NASTY = '<script>alert(1)</script><img src=x onerror="alert(2)"> a_b&c $x^$'


@pytest.fixture(scope="module")
def folder(_results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    path = next(shutil.copytree(_results, folder / "results").glob("clean/lbp-*/result.json"))
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"label": NASTY, "system": NASTY}))
    return site(folder / "site", folder / "results").parent


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield launch(playwright)


def luminance(colour):
    rgb = np.array(colour[colour.index("(") + 1 : -1].split(",")[:3], float) / 255
    return np.where(rgb < 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4) @ (
        0.2126,
        0.7152,
        0.0722,
    )


def test_every_page_is_whole_private_and_fits_a_phone(browser, folder):
    page, problems = browser.new_page(viewport={"width": 360, "height": 700}), []
    page.on(
        "request", lambda r: r.url.startswith((folder.as_uri(), "data:")) or problems.append(r.url)
    )
    for event in ("requestfailed", "pageerror", "dialog"):
        page.on(event, lambda what: problems.append(what))
    files = sorted(folder.rglob("*.html"))
    linked = set()
    for file in files:
        page.goto(file.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, file
        assert page.locator("img").count() == 0
        linked |= set(page.evaluate("[...document.links].map(a => a.href.split('#')[0])"))
    assert not problems
    assert linked == {file.as_uri() for file in files}


def test_names_stay_text(browser, folder):
    page = browser.new_page()
    page.goto((folder / "protocols/clean.html").as_uri())
    page.get_by_role("link", name=NASTY).first.click()
    assert page.locator("h1").inner_text() == NASTY
    assert f"-s '{NASTY}'" in page.locator("pre").inner_text()


def test_tables_sort_and_filter_by_keyboard(browser, folder):
    page = browser.new_page()
    page.goto((folder / "protocols/synthetic-makeup.html").as_uri())
    rows = page.locator("tbody").first.locator("tr:visible")

    def aucs():
        return [float(row.locator("td").nth(2).get_attribute("data-value")) for row in rows.all()]

    for _ in range(20):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == "AUC":
            break
    page.keyboard.press("Enter")
    rising = aucs()
    page.keyboard.press("Space")
    assert rising == sorted(rising) == aucs()[::-1]
    assert len(set(rising)) == 4
    page.get_by_label("Filter systems").fill("K=9 dmml")
    assert rows.locator("th").all_inner_texts() == ["hog+dmml dmml.k=9 §"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_contrast_in_both_schemes(browser, folder, scheme):
    page = browser.new_page(color_scheme=scheme)
    page.goto((folder / "protocols/masked.html").as_uri())

    def style(selector, name):
        return luminance(page.locator(selector).first.evaluate(f"e => getComputedStyle(e).{name}"))

    behind = style("figure", "backgroundColor")
    assert (behind < 0.1) == (scheme == "dark")
    for selector, name in (
        ("td", "color"),
        ("td small", "color"),
        ("th a", "color"),
        ("svg text", "fill"),
    ):
        darker, lighter = sorted([behind, style(selector, name)])
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, selector


def test_each_result_is_read_and_resampled_once(results, scratch, monkeypatch):
    calls = []
    for owner, name in ((biobench.Result, "trials"), (boards, "make_entry")):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, f=original: calls.append(f) or f(*given))
    site(scratch / "site", results / "clean")
    assert len(calls) == 2 * 2


def test_faces_show_only_on_request_and_never_those_withheld(cli, scratch):
    random = np.random.default_rng(0)
    corners = ("Outer left", "Inner left", "Inner right", "Outer right")
    points = "".join(f"{corner} eye corner\n" for corner in corners)
    lm2 = (
        f"Labels:\n{points}Nose tip\nLeft mouth corner\nRight mouth corner\n2D Image coordinates:\n"
    )
    for subject in ("bs005", "bs006", "bs007"):
        for view in ("N_N", "YR_R10", "YR_R20", "E_HAPPY"):
            Image.fromarray(random.integers(0, 256, (80, 80), np.uint8)).save(
                f"{subject}_{view}_0.png"
            )
            Path(f"{subject}_{view}_0.lm2").write_text(
                lm2 + "20 30\n30 30\n50 30\n60 30\n40 45\n30 55\n50 55"
            )
    biobench.run("bosphorus", "hog", data={"bosphorus": "."}, jobs=0)
    for options, shown in ((["--faces"], True), ([], False)):
        assert cli("report", "--html", "site", "--data", "bosphorus=.", *options).status == 0
        (html,) = (page.read_text("utf-8") for page in scratch.glob("site/systems/*"))
        assert "<span>bs006_" in html
        assert 'alt="">bs006' not in html
        assert ("<img" in html) == shown
    assert "not reproduced" in (scratch / "site/protocols/bosphorus.html").read_text("utf-8")


def test_somebody_elses_page_is_not_overwritten(cli, results, scratch):
    (scratch / "index.html").write_text("mine")
    assert "is not biobench's" in cli("report", "--html", ".").errors[0]
    assert (scratch / "index.html").read_text() == "mine"
