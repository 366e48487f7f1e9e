"""The leaderboard's GitHub workflow, as far as it can run without GitHub."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import biobench

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")

ROOT = Path(__file__).parents[1]
FILE = ROOT / ".github/workflows/leaderboard.yml"
WORKFLOW = yaml.safe_load(FILE.read_text())


def run_job(name, folder, **variables):
    """Its commands, but for the installation. Returns whether all succeeded."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for step in WORKFLOW["jobs"][name]["steps"]:
        if "run" in step and not step["run"].startswith("pip install"):
            assert step.get("env", {}).keys() <= variables.keys()
            environment = os.environ | {"PATH": path} | variables
            if subprocess.run(["bash", "-ec", step["run"]], cwd=folder, env=environment).returncode:
                return False
    return True


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    return subprocess.check_output(
        ["git", "-C", "submitted", *identity, *arguments], text=True
    ).strip()


def commit():
    git("add", "--all")
    git("commit", "--quiet", "--allow-empty", "--message=A submission")
    return git("rev-parse", "HEAD")


def test_actionlint_finds_nothing():
    if not shutil.which("actionlint"):
        pytest.skip("needs actionlint")
    subprocess.run(["actionlint", FILE], check=True)


def test_a_submitter_cannot_choose_the_workflow():
    assert WORKFLOW[True].keys() == {"pull_request_target", "push"}  # YAML reads `on` as true
    assert WORKFLOW["permissions"] == {"contents": "read"}
    assert "secrets" not in FILE.read_text()


def test_only_a_submission_that_was_rerun_passes(fam, scratch):
    def verdict():
        (scratch / "output").write_text("rerun=")
        commit()
        given = {"BASE": base, "FROM_A_FORK": "true", "GITHUB_OUTPUT": str(scratch / "output")}
        if not run_job("check", scratch, **given):
            return "refused"
        rerun = (scratch / "output").read_text().rpartition("=")[2].strip()
        return "verified" if run_job("rerun", scratch, RERUN=rerun) else "not checked"

    shutil.copytree(ROOT / ".github", "trusted/.github")
    options = {"out": "submitted/leaderboard/results", "data": {"fam": fam}, "jobs": 0}
    biobench.run("fam", "lbp", **options)
    git("init", "--quiet")
    base = commit()
    biobench.run("synthetic-makeup", "hog+cosine", **options)
    assert verdict() == "verified"

    base = commit()
    folder = Path(biobench.run("fam", "hog", **options)["folder"][0])
    assert verdict() == "not checked"
    (record := Path("submitted/leaderboard/verified.json")).write_text("{}")
    assert verdict() == "refused"
    record.unlink()
    (folder / "result.json").write_text((folder / "result.json").read_text().replace("0.", "0.9"))
    assert verdict() == "refused"


def test_the_site_is_built_with_what_was_checked(fam, scratch):
    biobench.run("fam", "hog", out="leaderboard/results", data={"fam": fam}, jobs=0)
    Path("docs").mkdir()
    Path("docs/index.md").write_text("# A manual")
    site_dir = yaml.load((ROOT / "mkdocs.yml").read_text(), yaml.BaseLoader)["site_dir"]
    Path("mkdocs.yml").write_text(f"site_name: biobench\nsite_dir: {site_dir}")
    assert run_job("site", scratch)
    assert 'href="manual/index.html"' in (scratch / "site/index.html").read_text("utf-8")
    assert ">not rerun</td>" in (scratch / "site/protocols/fam.html").read_text("utf-8")
