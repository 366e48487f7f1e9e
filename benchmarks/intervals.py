"""How often the EER's 95% interval holds the truth, and how wide it is, in simulation.

The width is relative to the narrowest that could do: the central 95% of the estimates themselves.
"""

import argparse

import numpy as np
from measuring import heading, row

from biobench import estimate_figures
from simulation import simulated_trials

# Subjects, probes of each, and impostors of each probe. The last is the design of `pair-folds`.
DESIGNS = (
    (5, 3, 4),
    (5, 20, 4),
    (30, 20, 29),
    (30, 3, 29),
    (100, 3, 10),
    (1000, 2, 3),
    (30, 1, 29),
    (300, 1, 1),
)


def main(repeats, seed):
    heading("Subjects, probes, impostors", "EER 2%", "EER 10%", "EER 30%")
    for subjects, probes, impostors in DESIGNS:
        cells = []
        for eer in (0.02, 0.1, 0.3):
            random, found = np.random.default_rng([seed, subjects, int(100 * eer)]), []
            for _ in range(repeats):
                trials = simulated_trials(random, subjects, eer, probes, impostors)
                estimate = estimate_figures(trials.drop(columns="probe"))["all"]["eer"]
                found.append((estimate.value, estimate.low, estimate.high))
            value, low, high = np.transpose(found)
            width = np.mean(high - low) / np.ptp(np.quantile(value, (0.025, 0.975)))
            cells.append(f"{np.mean((low <= eer) & (eer <= high)):.1%} ({width:.2f})")
        row(f"{subjects:,}, {probes}, {impostors}", *cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=600)
    parser.add_argument("--seed", type=int, default=1)
    main(**vars(parser.parse_args()))
