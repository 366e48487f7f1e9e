"""Estimators in scikit-learn's style: cloning and fitting them, and using them on pairs."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np

from biobench.core.contracts import Array
from biobench.core.errors import ComponentError, describe, own_packages
from biobench.core.parameters import signature_of


def for_pairs(classifier: Any) -> Any:
    """The classifier itself, if it was written for pairs."""
    scores_in = getattr(getattr(classifier, "decision_function", None), "__module__", "sklearn")
    if _package(scores_in) == "sklearn":
        return _OnDifferences(classifier)
    bases = {_package(base.__module__) for base in type(classifier).__mro__}
    is_open = "sklearn" in bases and _package(scores_in) not in own_packages()
    return _InEitherForm(classifier) if is_open and hasattr(classifier, "fit") else classifier


def fit(component: Any, X: Any, y: Array, **offered: Array) -> None:
    """Calls its `fit` with those of the offered arguments that it names."""
    taken = signature_of(component.fit).parameters
    is_variadic = any(each.kind is each.VAR_POSITIONAL for each in taken.values())
    given = [X, y] if len(taken) > 1 or is_variadic else [X]
    component.fit(*given, **{name: value for name, value in offered.items() if name in taken})


def unfitted(estimator: Any) -> Any:
    """A clone, which forgets what it was fitted on. A user's own keeps its other attributes."""
    from sklearn.base import clone

    cloned = clone(estimator)
    olds, news = ({"": each} | each.get_params() for each in (estimator, cloned))
    for name, old in olds.items():
        is_users = _package(type(old).__module__) not in {"sklearn", *own_packages()}
        if is_users and hasattr(old, "get_params") and not inspect.isclass(old):
            new, parameters = vars(news[name]), old.get_params(deep=False)
            for key, value in vars(old).items():
                is_learned = key.endswith("_") or (key.startswith("_") and key not in new)
                if key not in parameters and not is_learned:
                    new[key] = value
    return cloned


class _OnDifferences:
    """It sees a pair as |a − b| and a · b of each extractor."""

    def __init__(self, classifier: Any) -> None:
        self._classifier = classifier

    def fit(self, X: Sequence[Array], y: Array) -> None:
        self._classifier.fit(self._rows(X), y)
        self.threshold_ = 0.0 if hasattr(self._classifier, "decision_function") else 0.5

    def decision_function(self, X: Sequence[Array]) -> Array:
        if hasattr(self._classifier, "decision_function"):
            return self._classifier.decision_function(self._rows(X))
        return self._classifier.predict_proba(self._rows(X))[:, 1]

    def _rows(self, X: Sequence[Array]) -> Array:
        sides = [view.transpose(1, 0, 2) for view in X]
        return np.hstack([np.column_stack([abs(a - b), (a * b).sum(axis=1)]) for a, b in sides])


class _InEitherForm:
    """A user's subclass of scikit-learn may be written for pairs or for rows. Trying it tells."""

    def __init__(self, classifier: Any) -> None:
        self._classifier = classifier

    def __getattr__(self, name: str) -> Any:
        return getattr(self._classifier, name)

    def fit(self, X: Sequence[Array], y: Array, groups: Array) -> None:
        try:
            fit(self._classifier, X, y, groups=groups)
        except (ValueError, TypeError, IndexError, AttributeError) as on_pairs:
            self._classifier = _OnDifferences(self._classifier)
            try:
                self._classifier.fit(X, y)
            except Exception as on_rows:
                causes = f"on pairs, {describe(on_pairs)}; on rows, {describe(on_rows)}"
                raise ComponentError(f"its fit failed {causes}") from on_rows


def _package(module: str | None) -> str:
    return str(module).partition(".")[0]
