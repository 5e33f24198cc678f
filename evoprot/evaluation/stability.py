"""How alike the panels of the folds are."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..data.features import Features
from ..utils.arrays import BoolArray, FloatArray, IntArray

CORRELATED = 0.8  # Features with this correlation are one marker, wherever they lie.
PEAK_WIDTH = 0.005  # Features within this share of their m/z may lie on one peak.
CORRELATED_ON_A_PEAK = 0.4  # There, this correlation is enough.
# A sample's overall level is taken from this many features, where there are as many.
FEATURES_FOR_A_LEVEL = 100


@dataclass(frozen=True, eq=False)
class Stability:
    """How often each marker is chosen, and the Nogueira index: 1 if always alike, 0 by chance.

    A cluster is a peak or a set of correlated features, named after its most chosen member.
    """

    features: pd.DataFrame  # by marker: frequency, cluster and, for spectra, mz
    clusters: pd.DataFrame  # by cluster: frequency, members and, for spectra, mz
    nogueira: float
    nogueira_by_cluster: float

    def __str__(self) -> str:
        if np.isnan(self.nogueira) or np.isnan(self.nogueira_by_cluster):
            return "undefined, since every feature is in every panel or there is only one fold"
        return (
            f"{self.nogueira:z.2f} by feature, {self.nogueira_by_cluster:z.2f} by peak or cluster "
            "(Nogueira index: 1 is the same panel each time, 0 is chance)"
        )


def nogueira(panels: Sequence[Collection[Hashable]], n_features: float) -> float:
    """The stability index of Nogueira, Sechidis and Brown (2018). NaN where it is undefined.

    >>> nogueira([{"a", "b"}, {"a", "b"}], 10), round(nogueira([{"a", "b"}, {"a", "c"}], 10), 3)
    (1.0, 0.375)
    """
    rates = _frequencies(panels).to_numpy()
    share, count = rates.sum() / n_features, len(panels)
    if count < 2 or not 0 < share < 1:
        return np.nan
    variance = count / (count - 1) * (rates * (1 - rates)).sum() / n_features
    return float(1 - variance / (share * (1 - share)))


def stability_of(panels: Sequence[Sequence[str]], n_features: int, cohort: Cohort) -> Stability:
    """The stability of panels of names, each chosen among `n_features`."""
    features = _frequencies(panels).to_frame("frequency").rename_axis("marker")
    names = features.index.tolist()
    mz = None if cohort.features.mz is None else Features.named(names).numbers
    features["cluster"] = [names[leader] for leader in _leaders(_alike(names, mz, cohort))]
    cluster_of = features["cluster"].to_dict()
    merged = [[cluster_of[name] for name in panel] for panel in panels]
    clusters = _frequencies(merged).to_frame("frequency").rename_axis("cluster")
    clusters["members"] = features.reset_index().groupby("cluster")["marker"].agg(list)
    if mz is not None:
        features["mz"] = mz
        clusters["mz"] = features["mz"]
    n_features = max(n_features, len(names))
    # Features that were never chosen are taken to cluster as the chosen ones do.
    n_clusters = n_features * len(clusters) / max(len(names), 1)
    return Stability(
        features, clusters, nogueira(panels, n_features), nogueira(merged, n_clusters or 1)
    )


def _frequencies(panels: Sequence[Collection[Hashable]]) -> pd.Series:
    counts = Counter(name for panel in panels for name in dict.fromkeys(panel))
    return pd.Series(dict(counts.most_common()), dtype=float) / max(len(panels), 1)


def _alike(names: list[str], mz: FloatArray | None, cohort: Cohort) -> "_Likeness":
    known = cohort.features
    columns = pd.Index(known.labels(range(known.count))).get_indexer(names)
    if mz is not None:  # preparation may have binned the axis
        columns = np.where(np.isnan(mz), columns, known.nearest(mz))
    profiles = _ranks_within_classes(columns, cohort) * (columns >= 0)
    if (width := cohort.values.shape[1]) >= FEATURES_FOR_A_LEVEL:
        # Where samples differ in overall intensity, all features correlate through that.
        spread = np.linspace(0, width - 1, FEATURES_FOR_A_LEVEL).astype(int)
        level = _ranks_within_classes(spread, cohort).mean(axis=1, keepdims=True)
        profiles = profiles - level @ (level.T @ profiles) / (np.square(level).sum() + 1e-12)
    return _Likeness((profiles / (np.linalg.norm(profiles, axis=0) + 1e-12)).T, mz)


def _ranks_within_classes(columns: IntArray, cohort: Cohort) -> FloatArray:
    """Centred, and by class, since any two good markers correlate through the class."""
    ranks = pd.DataFrame(cohort.values[:, columns]).groupby(cohort.outcome.strata).rank(pct=True)
    return np.asarray((ranks - ranks.groupby(cohort.outcome.strata).transform("mean")).fillna(0))


@dataclass(frozen=True, eq=False)
class _Likeness:
    profiles: FloatArray  # features x samples, so that a dot product is a correlation
    mz: FloatArray | None

    def to(self, feature: int) -> BoolArray:
        near = False if self.mz is None else np.isclose(self.mz, self.mz[feature], PEAK_WIDTH)
        correlations = self.profiles @ self.profiles[feature]
        return np.asarray(correlations >= np.where(near, CORRELATED_ON_A_PEAK, CORRELATED))


def _leaders(likeness: _Likeness) -> IntArray:
    """Each feature in turn, unless it has a cluster, starts one with the free ones like it."""
    leaders = np.full(len(likeness.profiles), -1)
    for feature in range(len(leaders)):
        if leaders[feature] < 0:
            leaders[(leaders < 0) & likeness.to(feature)] = leaders[feature] = feature
    return leaders
