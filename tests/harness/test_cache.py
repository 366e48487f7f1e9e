"""The cache's bound, and what an edit to biobench's code discards."""

import ast
import os
import time

import numpy as np
import pytest

import biobench
from biobench.components import sources
from biobench.core.storage import CacheEntry, entries_folder
from biobench.execution.cache import Lease
from people import GALLERY, run, write_people

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")


def test_the_least_recently_used_go_unless_a_run_needs_them(scratch, monkeypatch):
    entries = [CacheEntry.of(name) for name in "abcde"]
    for age, entry in enumerate(entries):
        entry.write([("bytes", bytes(10_000))])
        os.utime(entry.path, (time.time() - 100 - age,) * 2)
    killed = entries_folder() / "elsewhere-1-a.run"
    killed.touch()
    os.utime(killed, (0, 0))

    def left_within(kilobytes):
        monkeypatch.setenv("BIOBENCH_CACHE_GB", str(kilobytes / 1e6))
        Lease(entries_folder()).end(trims=True)
        return "".join(entry.path.stem for entry in entries if entry.path.exists())

    other_run = Lease(entries_folder())
    entries[-1].touch()
    assert left_within(35) == "abe"
    assert left_within(0) == "e"
    other_run.end(trims=False)
    assert left_within(0) == ""
    assert not killed.exists()


def test_a_run_keeps_the_cache_within_its_bound_and_the_same_figures(scratch, monkeypatch):
    write_people(24)
    expected, size = run(GALLERY, "lbp")["eer"], biobench.cache_info().bytes
    monkeypatch.setenv("BIOBENCH_CACHE_GB", str(size / 2e9))
    run(GALLERY, "hog")
    assert 0 < biobench.cache_info().bytes <= size / 2
    assert run(GALLERY, "lbp")["eer"].equals(expected)
    monkeypatch.setenv("BIOBENCH_CACHE_GB", "plenty")
    with pytest.raises(biobench.InputError, match="BIOBENCH_CACHE_GB=plenty"):
        run(GALLERY, "lbp")


def test_an_edit_discards_only_the_steps_that_use_that_code(scratch, monkeypatch):
    write_people(24)
    own_file = sources._own_file

    def written_after_editing(*modules, system="hog"):
        for module in modules:
            (scratch / module).write_bytes(own_file(module).read_bytes() + b"# edited")
            os.utime(scratch / module, (0, 0))
        edited = lambda name: scratch / name if name in modules else own_file(name)  # noqa: E731
        monkeypatch.setattr(sources, "_own_file", edited)
        before = set(entries_folder().glob("*.npz"))
        run(GALLERY, system)
        new = [CacheEntry(path).read() for path in set(entries_folder().glob("*.npz")) - before]
        return {
            name for arrays in new for name in ("pixels", "lengths", "scores") if name in arrays
        }

    assert written_after_editing() == {"pixels", "lengths", "scores"}
    unused = "biobench.cli.running", "biobench.workflows.run", "biobench_plugins.extractors.lbp"
    assert written_after_editing(*unused) == set()
    assert written_after_editing("biobench_plugins.classifiers.pair_features") == {"scores"}
    assert written_after_editing("biobench_plugins.extractors.histograms") == {"lengths", "scores"}
    assert "pixels" in written_after_editing("biobench.faces.geometry")

    ids = [path.name for path in (scratch / "people").glob("*.png")]
    np.savez("mine.npz", ids=ids, embeddings=np.random.default_rng(0).normal(size=(len(ids), 4)))
    written_after_editing(system="mine.npz")
    assert "scores" in written_after_editing("biobench.components.embeddings", system="mine.npz")


def test_every_import_of_our_own_code_is_one_that_a_key_follows():
    for package in ("biobench", "biobench_plugins"):
        for file in sources._own_file(package).parent.rglob("*.py"):
            if file.parent.name == "training":  # a command, of which nothing is cached
                continue
            tree = ast.walk(ast.parse(file.read_bytes()))
            imports = [node for node in tree if isinstance(node, ast.Import | ast.ImportFrom)]
            named = {node.module for node in imports if isinstance(node, ast.ImportFrom)}
            whole = {a.name for node in imports if isinstance(node, ast.Import) for a in node.names}
            assert not any(getattr(node, "level", 0) for node in imports), file
            assert not any(name.startswith("biobench") for name in whole), file
            own = {name for name in named if name.startswith("biobench")} - {"biobench"}
            assert own <= set(sources._imports_in(file.read_bytes())), file
