"""Which column of a score file is the score, which the label, and which name the two sides."""

from dataclasses import dataclass, field
from pathlib import Path

from biobench.core.errors import InputError
from biobench.exchange.columns import is_genuine
from biobench.exchange.scores.cells import Column, chosen
from biobench.exchange.trial_lists import SIDE_COLUMNS

DISTANCES = {"distance", "distances", "dist", "dissimilarity"}
_SCORES = {"score", "scores", "similarity", "similarities", "sim", "llr", "cosine", *DISTANCES}
_TRUTHS = (
    "genuine is_genuine label labels true_label same is_same issame same_person mated target "
    "is_target actual actuals truth ground_truth gt y_true"
)
_TRUTHS_OR_DECISIONS = ("match", "is_match")
_NAMED = SIDE_COLUMNS | {
    "reference": (*SIDE_COLUMNS["reference"], "bio_ref_template_id"),
    "probe": (*SIDE_COLUMNS["probe"], "probe_template_id", "probe_key", "probe_id"),
    "reference_subject": ("bio_ref_subject_id", "claimed_id", "gallery_subject", "subject1"),
    "probe_subject": ("probe_subject_id", "real_id", "subject2"),
    "attack": ("probe_attack_type", "attack_type"),
    "fold": ("folds", "fold_id"),
}
_BOB = {
    4: ("reference_subject", "probe_subject", "probe"),
    5: ("reference_subject", "reference", "probe_subject", "probe"),
}


@dataclass
class Roles:
    score: Column
    label: Column | None
    others: dict[str, Column] = field(default_factory=dict)  # by the keys of `_NAMED`

    def unused(self, columns: list[Column]) -> list[Column]:
        return [c for c in columns if c not in (self.score, self.label, *self.others.values())]

    @property
    def label_may_be_a_decision(self) -> bool:
        return self.label is not None and self.label.name in _TRUTHS_OR_DECISIONS


def roles_of(
    columns: list[Column], path: Path, score: str | int | None, label: str | int | None
) -> Roles:
    """`score` and `label` are the columns that the user has named."""
    named_score = None if score is None else chosen(columns, "--score", score, path)
    named_label = None if label is None else chosen(columns, "--label", label, path)
    if any(column.name for column in columns):
        others = _by_name(columns)
        rest = [c for c in columns if c is not named_label and c not in others.values()]
        return Roles(
            named_score or score_by_name(rest, path), named_label or _truth(columns, path), others
        )

    if len(columns) > 2 and columns[0].is_index and columns[0] is not named_score:
        columns = columns[1:]
    rest = [c for c in columns if c is not named_score and c is not named_label]
    labels = [named_label] if named_label else [c for c in rest if _is_label(c, columns)]
    score_column = named_score or _score_by_content(columns, labels, path)
    labels = _distinct([each for each in labels if each is not score_column])
    if len(labels) > 1:
        raise _several(path, "label", labels)
    names = [c for c in columns if c is not score_column and c not in labels]
    if not labels and len(columns) in _BOB and score_column is columns[-1]:
        return _bobs(columns, path)
    sides = dict(zip(("reference", "probe"), names, strict=True)) if len(names) == 2 else {}
    if len(columns) == 2 and not labels and not columns[0].is_index:
        labels = names  # so that what is wrong with it is named
    return Roles(score_column, labels[0] if labels else None, sides)


def score_by_name(columns: list[Column], path: Path) -> Column:
    exact = [c for c in columns if c.name in _SCORES]
    alike = [c for c in columns if c.is_numeric and _SCORES.intersection(c.name.split("_"))]
    varying = [
        c for c in columns if c.is_numeric and len(c.values) != 1 and not (c.meanings or c.is_index)
    ]
    if [column.name for column in exact] == ["score"]:
        return exact[0]
    candidates = [c for c in columns if c in exact or c in alike]
    if not exact:
        candidates += [c for c in varying if c not in candidates and (c.has_fractions or not alike)]
    if len(candidates) == 1:
        return candidates[0]
    raise _several(path, "score", candidates or columns)


def _by_name(columns: list[Column]) -> dict[str, Column]:
    named, found = {column.name: column for column in columns}, {}
    for role, others in _NAMED.items():
        if name := next((name for name in (role, *others) if name in named), None):
            found[role] = named[name]
    return found


def _truth(columns: list[Column], path: Path) -> Column | None:
    """Only by its name, since a column of any other may hold the system's own decisions."""
    truths = [c for c in columns if c.name in _TRUTHS.split()]
    truths = _distinct([c for c in truths if c.meanings] or truths)
    if len(truths) > 1:
        raise _several(path, "label", truths)
    truths += [c for c in columns if c.name in ("type", "class", "key") and _has_plain_words(c)]
    return next(iter(truths or (c for c in columns if c.name in _TRUTHS_OR_DECISIONS)), None)


def _has_plain_words(column: Column) -> bool:
    words = {"genuine", "impostor", "imposter", "target", "nontarget"}
    return bool(column.values) and {value.lower() for value in column.values} <= words


def _is_label(column: Column, columns: list[Column]) -> bool:
    """In bob's layouts, a model or a probe that is called 0 or 1 only looks like one."""
    if len(column.meanings) < 2:
        return False
    if len(columns) not in _BOB or column is columns[-1]:
        return True
    first, second = columns[0], columns[1 if len(columns) == 4 else 2]
    if column in (first, second):
        return first.meanings == second.meanings or not _look_like_subjects(columns)
    return all(map(is_genuine, column.cells[first.cells == second.cells].unique()))


def _score_by_content(columns: list[Column], labels: list[Column], path: Path) -> Column:
    if len(fractional := [column for column in columns if column.has_fractions]) == 1:
        return fractional[0]
    numeric = [c for c in columns if c.is_numeric and c not in labels and not c.is_index]
    candidates = fractional or numeric
    if not fractional and len(columns) in _BOB and _look_like_subjects(columns):
        # In bob's layouts the last column is the score, even if that is only ever 0 or 1.
        probe, last = columns[-2:]
        if last.is_numeric and (last not in labels or not probe.is_numeric):
            return last
        candidates = [probe, last] if last.is_numeric else [probe]
    if len(candidates) == 1:
        return candidates[0]
    raise _several(path, "score", candidates or columns)


def _look_like_subjects(columns: list[Column]) -> bool:
    return bool((columns[0].cells == columns[1 if len(columns) == 4 else 2].cells).any())


def _bobs(columns: list[Column], path: Path) -> Roles:
    others = dict(zip(_BOB[len(columns)], columns, strict=False))
    third, is_same = columns[-2], others["reference_subject"].cells == others["probe_subject"].cells
    if len(third.values) == 2 and len(third.cells) > 8 and third.cells[is_same].nunique() < 2:
        raise InputError(
            f"{path}: {third} holds just {' and '.join(third.values)}; if those are the labels, "
            f"give --label {third.place} and the one for genuine trials as --genuine-label"
        )
    return Roles(columns[-1], None, others)


def _distinct(labels: list[Column]) -> list[Column]:
    """Columns that say the same are one choice."""
    meanings = [
        column.cells.astype("category").map(is_genuine).astype(object) for column in labels[:9]
    ]
    return labels[:1] if all(each.equals(meanings[0]) for each in meanings[1:]) else labels


def _several(path: Path, role: str, columns: list[Column]) -> InputError:
    names = " or ".join(column.name or str(column.place) for column in columns[:12])
    return InputError(f"{path}: the {role} could be column {names}; name it with --{role}")
