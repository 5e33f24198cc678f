"""The contract of a proposal: which columns a search tries first."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .component import Component, FunctionComponent, blaming
from .fitness import Data
from .space import SearchSpace


class Proposal(Component):
    """Weighs the columns, so that a search tries the promising ones first. Implement `weights`.

    Everything that draws a column through `space.draw` follows these weights. They change what is
    tried, and never a score. A plain function `f(X, y)` serves too, such as a univariate filter.
    """

    kind = "proposal"

    def weights(self, data: Data, prepared: Any) -> Any:
        """Weigh the columns, once in a run.

        Parameters
        ----------
        data
            The `TrainingData`, as the fitness gets them.
        prepared
            What the fitness's `prepare` returned, in case it saves work.

        Returns
        -------
        array-like or None
            A weight of 0 or more for each column, where NaN counts as 0. None draws uniformly.
        """
        raise NotImplementedError("implement weights(self, data, prepared)")

    @classmethod
    def from_function(cls, function: Callable[..., Any]) -> "Proposal":
        return FunctionProposal(function)


class FunctionProposal(FunctionComponent, Proposal):
    """`f(X, y)`. It may return `(scores, p_values)`, as scikit-learn's filters do."""

    called_with = ("X", "y")

    def weights(self, data: Data, prepared: Any) -> Any:
        answer = self.function(data.X, data.y)
        return answer[0] if isinstance(answer, tuple) and np.ndim(answer[0]) else answer


def weighted(space: SearchSpace, proposal: Proposal, data: Data, prepared: Any) -> SearchSpace:
    """The space that draws its columns by the checked weights of `proposal`."""
    with blaming(proposal):
        if (answer := proposal.weights(data, prepared)) is None:
            return space
        weights = np.asarray(answer, float)
        if weights.shape != (space.n_features,):
            raise ValueError(
                f"it must give a weight for each of the {space.n_features:,} columns, not an "
                f"array of shape {weights.shape}"
            )
        if (weights < 0).any() or not (weights > 0).any():
            raise ValueError("no weight may be negative, and some must be positive")
    # A filter gives NaN for a constant column, and infinity for one that separates perfectly.
    largest = weights[np.isfinite(weights)].max(initial=0) or 1.0
    return replace(space, proposal=np.nan_to_num(weights, posinf=largest))
