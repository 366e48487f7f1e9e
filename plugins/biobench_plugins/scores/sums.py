"""Sums of scores, after each system's are put in units of its impostors' spread."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from annotated_types import Gt
from scipy.optimize import minimize
from scipy.special import expit

from biobench import Array
from biobench_plugins.scores.moments import mean_and_spread

_FARTHEST = 1e6  # in place of an infinite score


@dataclass
class Equal:
    def fit(self, X: Array, y: Array) -> Self:
        self.mean_, self.spread_ = mean_and_spread(X[~y].T)
        self.weights_, self.offset_ = np.full(X.shape[1], 1 / X.shape[1]), 0.0
        return self

    def fuse(self, X: Array) -> Array:
        return self._standardised(X) @ self.weights_ + self.offset_

    def _standardised(self, X: Array) -> Array:
        return ((X - np.nan_to_num(self.mean_)) / self.spread_).clip(-_FARTHEST, _FARTHEST)


@dataclass
class Weighted(Equal):
    """Logistic regression in which both kinds of trial count alike, and no weight is negative.

    The score is then a log likelihood ratio. `penalty` is the factor of the squared weights, beside
    the summed loss; it keeps them finite where the training pairs can be told apart without error.
    """

    penalty: Annotated[float, Gt(0)] = 1.0

    def fit(self, X: Array, y: Array) -> Self:
        super().fit(X, y)
        signed = np.column_stack([self._standardised(X), np.ones(len(X))]) * (2 * y - 1)[:, None]
        shares = 0.5 / np.where(y, y.sum(), (~y).sum())
        # As if both kinds were as few as the rarer one.
        penalties = np.append(np.full(X.shape[1], self.penalty), 0) / (2 * min(y.sum(), (~y).sum()))

        def loss(weights: Array) -> tuple[float, Array]:
            margins = signed @ weights
            value = shares @ np.logaddexp(0, -margins) + penalties @ weights**2 / 2
            return value, penalties * weights - (shares * expit(-margins)) @ signed

        bounds = [(0, None)] * X.shape[1] + [(None, None)]
        start, options = np.zeros(X.shape[1] + 1), {"ftol": 1e-14, "gtol": 1e-10}
        found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
        if found[:-1].any():  # otherwise none of them tells anything, and equal weights stay
            self.weights_, self.offset_ = found[:-1], found[-1]
        return self
