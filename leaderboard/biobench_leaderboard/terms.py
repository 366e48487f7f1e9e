"""What the tables' words mean: their units, which way is better, and their plain names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

TERMS = {
    "Place": "the position in a ranking, with the range of places that the data allows",
    "Tied with best": "no system is significantly better, so it may be the best",
    "Accuracy": "the share of right decisions, at a threshold that other trials chose",
    "FMR": "false match rate, the share of pairs of two people that are accepted; also called FAR",
    "FNMR": "false non-match rate, the share of pairs of one person that are rejected; also FRR",
    "EER": "equal error rate, at the threshold where both kinds of error are equally common",
    "HTER": "half total error rate, the mean of both error rates at a threshold set beforehand",
    "TAR": "true accept rate, the share of pairs of one person that are accepted",
    "AUC": "area under the ROC curve, the chance that a pair of one person outscores a pair of two",
    "Rank 1": "the share of probes whose best match in the gallery is the right person",
    "FPIR": "false positive identification rate, how often a search for a stranger finds someone",
    "FNIR": "false negative identification rate, the share of searches that miss the right person",
    "minDCF": "minimum detection cost: 0 for no errors, and 1 for no better than a fixed answer",
    "Fold SD": "the standard deviation of the folds' accuracies",
    "Failure rate": "the share of trials without a score, as when no face is found",
    "Time": "for one template and one comparison, on one core of the machine that ran it",
}
_RATES = (
    r"(Pooled |Clean |Masked |Dev )?(EER|HTER|FNMR|FMR|FNIR|FPIR|Failure rate|Fold SD|Attacks acc)"
)


@dataclass(frozen=True)
class Measure:
    unit: str = ""
    better: int = 0  # 1 if higher is better, and −1 if lower is

    @property
    def arrow(self) -> str:
        return {1: "↑", -1: "↓"}.get(self.better, "")

    def after(self, heading: str) -> str:
        return " ".join(filter(None, [heading, self.unit and f"({self.unit})", self.arrow]))


def measure_of(title: str) -> Measure | None:
    """Of a figure, by its title."""
    if re.match(r"Accuracy|AUC|Rank 1|TAR", title):
        return Measure("%", 1)
    if re.match(_RATES, title):
        return Measure("%", -1)
    return {"minDCF": Measure("", -1), "Rise in EER": Measure("points", -1)}.get(title)


class Glossary:
    """Of one page or document, which spells each term out where it first appears."""

    def __init__(self) -> None:
        self._unseen = {"↑": "higher is better", "↓": "lower is better"} | TERMS

    def new_in(self, texts: Iterable[str]) -> dict[str, str]:
        whole = "\n".join(texts)
        found = [term for term in self._unseen if re.search(rf"(?<!\w){term}(?!\w)", whole)]
        return {term: self._unseen.pop(term) for term in found}
