"""How often a system's range of places holds its true place, in simulation."""

import argparse

import numpy as np
from measuring import heading, row
from scipy.special import ndtri

from biobench import estimate_figures, standings
from simulation import simulated_trials

# Subjects, and the systems' true EERs, from the best down.
BOARDS = {
    "10 nearly equal, at 10%": (30, 0.1 + 1e-4 * np.arange(10)),
    "10 nearly equal, at 2%": (30, 0.02 + 1e-4 * np.arange(10)),
    "10 from 2% to 30%": (30, np.linspace(0.02, 0.3, 10)),
    "the same": (100, np.linspace(0.02, 0.3, 10)),
}


def board(random, subjects, eers):
    """Half of each score's variance is common to all systems, as some faces are hard for all."""
    common = simulated_trials(random, subjects, 0.5).drop(columns="probe")
    for eer in eers:
        own = simulated_trials(random, subjects, 0.5)["score"]
        score = 0.5**0.5 * (common["score"] + own) - 2 * ndtri(eer) * common["genuine"]
        yield estimate_figures(common.assign(score=score))["all"]["eer"]


def main(repeats, seed):
    heading(
        "Systems", "Subjects", "Held, worst system", "The best is tied with the best", "Mean width"
    )
    for name, (subjects, eers) in BOARDS.items():
        random, truth = np.random.default_rng([seed, subjects]), np.arange(1, len(eers) + 1)
        found = [standings(list(board(random, subjects, eers)), False) for _ in range(repeats)]
        low, high = np.array([[(s.low, s.high) for s in own] for own in found]).transpose(2, 0, 1)
        held = ((low <= truth) & (truth <= high)).mean(axis=0).min()
        row(
            name,
            subjects,
            f"{held:.1%}",
            f"{np.mean(low[:, 0] == 1):.1%}",
            f"{np.mean(high - low + 1):.1f}",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    main(**vars(parser.parse_args()))
