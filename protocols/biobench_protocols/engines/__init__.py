"""Engines: from a protocol's keys and a dataset to sets, splits and trials."""

from biobench import Component

_ENGINES = [
    ("trial-list", "trial_list:ListedTrials", "The trials that a file or a dataset lists"),
    ("gallery-query", "gallery_query:GalleryQuery", "Every probe against every enrolled subject"),
    ("all-pairs", "all_pairs:AllPairs", "Every sample against every other, once"),
    (
        "pair-folds",
        "pair_folds:PairFolds",
        "Folds of pairs, each tested after training on the rest",
    ),
]

COMPONENTS = [
    Component("engine", name, f"{__name__}.{target}", summary) for name, target, summary in _ENGINES
]
