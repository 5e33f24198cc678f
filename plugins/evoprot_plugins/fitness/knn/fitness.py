"""Nearest neighbours as a fitness, and as a model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from evoprot import Count, Fitness, FloatArray, IntArray, Model, PanelContext, Panels, TrainingData

from ..folds import ACCURACIES, FoldCount, accuracies, balanced_mean
from ..standardising import FoldedData, learn_scaling, standardise, whole
from .voting import padded, tally_fold, vote


class Knn(Fitness):
    """Nearest neighbours on standardised markers, tested on inner folds.

    A sample's `neighbors` nearest training samples vote, as does any that is as near as the last
    of them. There are never more `neighbors` than an average class has training samples. With
    `balanced`, a vote weighs 1 / the size of its class, so that a small class can win.

    The score, maximised, is the share of the vote that goes to the true class, averaged within
    and then over classes. Unlike accuracy, it still steers once every sample is right. `folds` is
    the number of stratified folds, lowered for a small class; no group is split.
    """

    neighbors: Count = 5
    balanced: bool = True
    folds: FoldCount = 5

    metrics = ACCURACIES

    def prepare(self, data: TrainingData) -> FoldedData:
        return FoldedData.of(data, self.folds)

    def score_all(self, panels: Panels, prepared: FoldedData) -> Mapping[str, FloatArray]:
        features, y = prepared.features, prepared.y.astype(np.intp)
        columns, sizes = (np.array(a, np.int32, order="C") for a in (panels.columns, panels.sizes))
        tally = np.zeros((2, len(panels), len(prepared.n_tested)))
        for train, test in prepared.splits:
            tally_fold(features, columns, sizes, y, train, test, *self._ballot(y[train]), tally)
        shares, hits = tally
        score = balanced_mean(shares, prepared.n_tested)
        return {"score": score, **accuracies(hits, prepared.n_tested)}

    def model(self, X: FloatArray, y: IntArray, context: PanelContext) -> "KnnModel":
        training = whole(X)
        scaling = learn_scaling(*training)
        known = standardise(*training, scaling, padded(X.shape[1]))
        return KnnModel(scaling, known, y.astype(np.intp), *self._ballot(y))

    def _ballot(self, y: IntArray) -> tuple[int, FloatArray]:
        """How many neighbours vote, and what the votes of each class are divided by."""
        sizes = np.bincount(y).astype(float)
        neighbors = min(self.neighbors, len(y) // len(sizes))
        return neighbors, sizes if self.balanced else np.ones_like(sizes)


@dataclass(frozen=True, eq=False)
class KnnModel(Model):
    """The standardised training samples. A class's probability is its share of the vote."""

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
    def follows_class_sizes(self) -> bool:
        return bool(np.ptp(self.divisors) == 0)

    def predict_proba(self, X: FloatArray) -> FloatArray:
        asked = standardise(*whole(X), np.array(self.scaling), padded(X.shape[1]))
        known = np.array(self.known, np.float32, order="C")
        return vote(known, np.array(self.y), asked, self.neighbors, np.array(self.divisors))

    def check(self, sizes: dict[str, int]) -> None:
        super().check(sizes | {"two": 2, "padded": padded(sizes["markers"])})
        has_classes = self.y.dtype.kind == "i" and set(self.y) <= set(range(sizes["scores"]))
        if not has_classes or self.divisors.min() <= 0:
            raise ValueError("the classes of the training samples are not the model's")
        if type(self.neighbors) is not int or not 1 <= self.neighbors <= len(self.y):
            raise ValueError(f"{len(self.y)} samples cannot have {self.neighbors} neighbors")
