"""Metrics beside bob.measure, resampling beside scikit-learn, and a site of many results."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from measuring import ROOT, once
from sklearn.metrics import roc_curve

import biobench
from biobench.evaluation.resampling import subject_draws
from biobench.evaluation.weights import RESAMPLES
from biobench_leaderboard import site
from simulation import simulated_trials

BOB = """
import json, sys, time
import bob.measure as m, numpy as np
genuine, impostor = np.load(sys.argv[1]).values()
def figures(neg, pos):
    at = [m.farfrr(neg, pos, m.far_threshold(neg, pos, t))[1] for t in (0.1, 0.01, 0.001)]
    return [m.eer(neg, pos), *at, m.roc_auc_score(neg, pos)]
figures(impostor[:5000], genuine[:5000])  # compiles
start = time.perf_counter()
found = figures(impostor, genuine)
print(json.dumps([time.perf_counter() - start, found]))
"""


def timed(function, *arguments):
    return once(lambda: function(*arguments))[::-1]


def row(what, theirs, ours, their_values, our_values):
    gap = np.max(np.abs(np.subtract(their_values, our_values)))
    print(
        f"| {what} | {theirs:.2f} s | {ours:.3f} s | {theirs / ours:.0f}× | {gap:.0e} |", flush=True
    )


def metrics(folder):
    random = np.random.default_rng(0)
    genuine, impostor = random.normal(2.5, 1, 10**6), random.normal(0, 1, 9 * 10**6)
    np.savez(folder / "scores.npz", genuine, impostor)
    command = [ROOT / ".venv-bob/bin/python", "-c", BOB, folder / "scores.npz"]
    theirs, expected = json.loads(subprocess.check_output(command))

    def figures():
        scores = biobench.Scores(genuine, impostor)
        return [scores.eer(), *map(scores.fnmr_at_fmr, (0.1, 0.01, 0.001)), scores.auc()]

    ours, found = timed(figures)
    row("EER, AUC and three FNMRs of 10⁷ scores; bob.measure", theirs, ours, expected, found)


def resampling():
    trials = simulated_trials(np.random.default_rng(0), 105, 0.05, probes=10, impostors=104)
    genuine, score = trials["genuine"].to_numpy(), trials["score"].to_numpy()
    names = np.unique(trials["probe_subject"].to_numpy().astype(str), return_inverse=True)[1]
    others = np.unique(trials["reference_subject"].to_numpy().astype(str), return_inverse=True)[1]

    def loop():
        eers = []
        for w in subject_draws(np.zeros(105, int).tobytes()).T[1:].astype(float):
            weights = w[names] * np.where(genuine, 1, w[others])
            fmr, tmr, _ = roc_curve(genuine, score, sample_weight=weights, drop_intermediate=False)
            closest = np.argmin(abs(1 - tmr - fmr))
            eers.append((fmr[closest] + 1 - tmr[closest]) / 2)
        return eers

    biobench.estimate_figures(trials[:3000])  # compiles
    ours, found = timed(lambda: biobench.estimate_figures(trials)["all"])
    theirs, expected = timed(loop)
    what = f"{RESAMPLES:,} resamples of {len(trials):,} trials; a loop over `roc_curve`"
    row(what, theirs, ours, expected, found["eer"].draws)


def many_results(count, folder):
    table = biobench.run("synthetic-makeup", "hog+cosine", out=folder / "one", progress=False)
    result, random = biobench.load_result(table["folder"][0]), np.random.default_rng(0)
    trials = result.trials()
    for index in range(count):
        (copy := folder / f"results/{index}").mkdir(parents=True)
        record = result.record.model_copy(update={"label": f"system {index}"})
        (copy / "result.json").write_text(record.model_dump_json(), "utf-8")
        noise = random.normal(0, random.uniform(0, 0.3), len(trials))
        trials.assign(score=trials["score"] + noise).to_parquet(copy / "scores.parquet")
    seconds, page = timed(site, folder / "site", folder / "results")
    print(f"\nA site of {count:,} results on one protocol: {seconds:.0f} s.")

    from playwright.sync_api import sync_playwright

    from browser import launch

    with sync_playwright() as playwright:
        tab = launch(playwright).new_page()
        drawn = "() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
        for what, action in {
            "load": lambda: tab.goto((page.parent / "protocols/synthetic-makeup.html").as_uri()),
            "sort": lambda: tab.evaluate(
                "document.querySelectorAll('#ranking thead button')[5].click()"
            ),
            "filter": lambda: tab.locator(".filter input").fill("99"),
        }.items():
            seconds, _ = timed(lambda action=action: (action(), tab.evaluate(drawn)))
            print(f"In Chromium, to {what} its table: {seconds:.2f} s.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=int, default=1000)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["BIOBENCH_CACHE"] = scratch
        print(
            "| What; peer | Peer | biobench | Ratio | Largest difference |\n|---|--:|--:|--:|--:|"
        )
        metrics(Path(scratch))
        resampling()
        many_results(parser.parse_args().results, Path(scratch))
