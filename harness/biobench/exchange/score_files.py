"""Reads the score files of bob.measure and pyeer, and CSV files."""

from pathlib import Path
from typing import Literal

import pandas as pd

from biobench.core.errors import InputError
from biobench.core.text import read_text
from biobench.evaluation.scores import Scores
from biobench.exchange.columns import below_header, genuine_in, numbers, refuse, spaced_fields
from biobench.exchange.tables import find_header

Polarity = Literal["similarity", "distance"]
_OTHER_NAMES = {
    "genuine": ("label", "same", "match", "mated", "is_genuine", "target"),
    "reference_subject": ("bio_ref_subject_id", "claimed_id", "gallery_subject"),
    "probe_subject": ("probe_subject_id", "real_id"),
    "probe": ("probe_template_id", "probe_key", "probe_id"),
}
_BOB_COLUMNS = {
    2: ["genuine", "score"],
    4: ["reference_subject", "probe_subject", "probe", "score"],
    5: ["reference_subject", "model", "probe_subject", "probe", "score"],
}


def read_scores(
    file: str | Path, impostor: str | Path | None = None, *, polarity: Polarity | None = None
) -> pd.DataFrame:
    """A table with `genuine` and `score`, and the probes and subjects if the file has them.

    With `impostor`, `file` holds the genuine scores, as for pyeer. Distances are negated. Without
    `polarity`, scores that look like distances are refused.
    """
    if impostor is None:
        trials, named = _labelled(Path(file))
        polarity = polarity or named
    else:
        parts = [_last_fields(Path(path)).to_frame("score") for path in (file, impostor)]
        trials = pd.concat([parts[0].assign(genuine=True), parts[1].assign(genuine=False)])
    scored = trials["score"].notna().to_numpy()
    values, same = trials["score"].to_numpy()[scored], trials["genuine"].to_numpy()[scored]
    for kind, present in (("genuine", trials["genuine"]), ("impostor", ~trials["genuine"])):
        if not present.any():
            raise InputError(f"{file} has no {kind} trials")
    if (
        not polarity
        and 0 < same.sum() < len(same)
        and Scores(values[same], values[~same]).auc() < 0.5
    ):
        raise InputError(
            f"{file}: genuine scores are lower than impostor scores, as distances would be; "
            "say which they are with --distance or --similarity"
        )
    if polarity == "distance":
        trials["score"] *= -1
    trials.attrs["distances"] = polarity == "distance"
    return trials.reset_index(drop=True)


def _labelled(path: Path) -> tuple[pd.DataFrame, Polarity | None]:
    text = read_text(path)
    named: Polarity | None = None
    header = find_header(text, {"score": ("similarity",)}, path)
    if not header and (header := find_header(text, {"score": ("distance",)}, path)):
        named = "distance"
    if header:
        table = below_header(text, header, path)
        for name, others in _OTHER_NAMES.items():
            for other in (other for other in others if other in table and name not in table):
                table[name] = table[other]
    else:
        table = spaced_fields(text, path)
        if table.shape[1] not in _BOB_COLUMNS:
            raise InputError(
                f"{path} has neither a header with a column 'score' nor bob's 2, 4 or 5 fields; "
                "give files of scores alone as --genuine FILE --impostor FILE"
            )
        table.columns = pd.Index(_BOB_COLUMNS[table.shape[1]])

    trials = numbers(table["score"], path).to_frame("score")
    subjects = [name for name in ("reference_subject", "probe_subject") if name in table]
    for name in subjects * (len(subjects) == 2) + ["probe"] * ("probe" in table):
        refuse(table[name] == "", table["score"], path, f"is a score without its {name}")
        trials[name] = table[name].astype("category")
    trials["genuine"] = genuine_in(table, path)
    return trials, named


def _last_fields(path: Path) -> pd.Series:
    return numbers(spaced_fields(read_text(path), path).iloc[:, -1], path)
