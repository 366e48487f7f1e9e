"""How figures and files are called."""

import re
from collections.abc import Iterable
from hashlib import sha256

_TITLES = {
    "accuracy": "Accuracy",
    "hter": "HTER",
    "eer": "EER",
    "eer_pooled": "Pooled EER",
    "auc": "AUC",
    "rank1": "Rank 1",
    "min_dcf": "minDCF",
    "failure_rate": "Failure rate",
    "eer_without_failures": "EER without failures",
    "fnmr_at_eer": "FNMR at EER",
    "tar_at_eer": "TAR at EER",
    "threshold_at_eer": "Threshold at EER",
    "dev_eer": "Dev EER",
    **{name: name.upper() for name in ("fmr", "fnmr", "fpir", "fnir")},
}
_AT_DEV = re.compile(r"(fmr|fnmr|threshold)_at_dev_(eer|fmr_([\d.]+))")
_AT_A_TARGET = re.compile(r"(fnmr|tar|threshold|fnir)_at_(fmr|fpir)_([\d.]+)(_mean)?")


def title_of(figure: str) -> str:
    if found := _AT_DEV.fullmatch(figure):
        point = f"{as_percent(found[3])} FMR" if found[3] else "EER"
        return f"{'Threshold' if found[1] == 'threshold' else found[1].upper()} at dev's {point}"
    if not (found := _AT_A_TARGET.fullmatch(figure)):
        return _TITLES.get(figure, figure)
    what = "Threshold" if found[1] == "threshold" else found[1].upper()
    mean = ", mean of folds" if found[4] else ""
    return f"{what} at {as_percent(found[3])} {found[2].upper()}{mean}"


def as_percent(rate: str | float) -> str:
    return f"{100 * float(rate):.13f}".rstrip("0").rstrip(".") + "%"


def in_order(figures: Iterable[str]) -> list[str]:
    """Those that tables show: the main ones, then those at a target, by kind."""
    names = list(figures)
    targeted = [name for name in names if _AT_A_TARGET.fullmatch(name)]
    kinds = ("fnmr", "tar", "fnir", "threshold")
    targeted.sort(key=lambda name: kinds.index(name.partition("_")[0]))
    main = [name for name in _TITLES if name in names]
    shown = main + [name for name in names if _AT_DEV.fullmatch(name)] + targeted
    return sorted(shown, key=lambda name: name.startswith("threshold"))


def is_higher_better(figure: str) -> bool:
    return figure.startswith(("accuracy", "auc", "rank1", "tar_"))


def brief(text: str, length: int = 6) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:length]
