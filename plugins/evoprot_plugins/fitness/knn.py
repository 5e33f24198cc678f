"""The fitness `knn` and its model: compiled k-nearest neighbours."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from evoprot import Count, Fitness, Model, PanelContext, Panels, TrainingData, kernel
from evoprot.utils import FloatArray, IntArray

from . import lanes, neighbours, standardising
from .folds import ACCURACIES, FoldCount, FoldedData, accuracies, balanced_mean
from .neighbours import vote
from .standardising import learn_scaling, select_all, standardise


class Knn(Fitness):
    """Nearest neighbours on standardised markers, tested on inner folds.

    The score, which is maximised, is the share of the vote that goes to the true class, averaged
    within and then over classes. Unlike accuracy, it still guides the search once every sample is
    classified correctly.

    Parameters
    ----------
    neighbors : int
        How many of the nearest training samples vote. Any that ties with the last of them votes
        too. The number is capped at the mean size of a class, so that one setting also serves
        small folds. The search's summary gives the number in use.
    balanced : bool
        Whether a vote is divided by the size of its class, so that a small class can win.
    folds : int
        The number of stratified cross-validation folds. It is lowered for a small class, and no
        group is split.
    """

    neighbors: Count = 5
    balanced: bool = True
    folds: FoldCount = 5

    metrics = ACCURACIES
    prepare_reads = ("folds",)

    def prepare(self, data: TrainingData) -> FoldedData:
        return FoldedData.of(data, self.folds)

    def score_all(self, panels: Panels, prepared: FoldedData) -> Mapping[str, FloatArray]:
        features, y = prepared.features, prepared.y.astype(np.intp)
        columns, sizes = (np.array(a, np.int32, order="C") for a in (panels.columns, panels.sizes))
        tally = np.zeros((2, len(panels), len(prepared.n_tested)))
        for train, test in prepared.splits:
            _tally_fold(
                features, columns, sizes, y, train, test, *self._voting_rule(y[train]), tally
            )
        shares, hits = tally
        score = balanced_mean(shares, prepared.n_tested)
        return {"score": score, **accuracies(hits, prepared.n_tested)}

    def model(self, X: FloatArray, y: IntArray, context: PanelContext) -> "KnnModel":
        neighbors, divisors = self._voting_rule(y)
        if self.neighbors > len(y):
            warnings.warn(
                f"knn has neighbors={self.neighbors}, but only {len(y)} training samples. It uses "
                f"{neighbors}, the mean size of a class.",
                stacklevel=2,
            )
        training = select_all(X)
        scaling = learn_scaling(*training)
        known = standardise(*training, scaling, _padded_height(X.shape[1]))
        return KnnModel(scaling, known, y.astype(np.intp), neighbors, divisors)

    def _voting_rule(self, y: IntArray) -> tuple[int, FloatArray]:
        """Return how many neighbours vote, and what the votes of each class are divided by."""
        sizes = np.bincount(y).astype(float)
        neighbors = min(self.neighbors, len(y) // len(sizes))
        return neighbors, sizes if self.balanced else np.ones_like(sizes)


@dataclass(frozen=True, eq=False)
class KnnModel(Model):
    """The standardised training samples. A class's probability is its share of the vote.

    Parameters
    ----------
    scaling : ndarray of shape (n_markers, 2)
        Each marker's mean and 1 / standard deviation.
    known : ndarray of shape (n_padded_markers, n_samples)
        The standardised training samples, padded to a multiple of four markers.
    y : ndarray of shape (n_samples,)
        Their classes.
    neighbors : int
        How many of them vote.
    divisors : ndarray of shape (n_classes,)
        What the votes for each class are divided by.
    """

    shapes: ClassVar = {
        "scaling": "markers two",
        "known": "padded samples",
        "y": "samples",
        "divisors": "scores",
    }

    scaling: FloatArray
    known: FloatArray
    y: IntArray
    neighbors: int
    divisors: FloatArray

    @property
    def description(self) -> str:
        return f"The nearest {self.neighbors} of its {len(self.y)} training samples vote."

    @property
    def follows_class_sizes(self) -> bool:
        return bool(np.ptp(self.divisors) == 0)

    def predict_proba(self, X: FloatArray) -> FloatArray:
        queries = standardise(*select_all(X), np.array(self.scaling), _padded_height(X.shape[1]))
        known = np.array(self.known, np.float32, order="C")
        return vote(known, np.array(self.y), queries, self.neighbors, np.array(self.divisors))

    def check(self, sizes: dict[str, int]) -> None:
        super().check(sizes | {"two": 2, "padded": _padded_height(sizes["markers"])})
        has_classes = self.y.dtype.kind == "i" and set(self.y) <= set(range(sizes["scores"]))
        if not has_classes or self.divisors.min() <= 0:
            raise ValueError("the classes of the training samples are not the model's")
        if type(self.neighbors) is not int or not 1 <= self.neighbors <= len(self.y):
            raise ValueError(f"{len(self.y)} samples cannot have {self.neighbors} neighbors")


@kernel(uses=[lanes, neighbours, standardising])
def _tally_fold(
    features: FloatArray,
    columns: IntArray,
    sizes: IntArray,
    y: IntArray,
    train: IntArray,
    test: IntArray,
    neighbors: int,
    divisors: FloatArray,
    tally: FloatArray,
) -> None:
    """Add one fold's true-class shares to `tally[0, panel, class]`, and its hits to `tally[1]`."""
    labels = np.empty(len(train), np.intp)
    for i in range(len(train)):
        labels[i] = y[train[i]]
    for row in range(len(sizes)):
        panel = columns[row, : sizes[row]]
        scaling = learn_scaling(features, panel, train)
        known = standardise(features, panel, train, scaling, len(panel))
        queries = standardise(features, panel, test, scaling, len(panel))
        shares = vote(known, labels, queries, neighbors, divisors)
        for i in range(len(test)):
            truth, winner = y[test[i]], 0
            for label in range(len(divisors)):
                if shares[i, label] > shares[i, winner]:
                    winner = label
            tally[0, row, truth] += shares[i, truth]
            tally[1, row, truth] += winner == truth


def _padded_height(n_markers: int) -> int:
    """Round up to a multiple of four, as a stored model has it. Padding adds no distance."""
    return n_markers + -n_markers % 4
