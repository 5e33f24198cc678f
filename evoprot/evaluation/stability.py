"""How alike the panels of the folds are."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..data.features import Features
from ..utils.arrays import FloatArray, IntArray

CORRELATED = 0.8  # Features with this correlation are one marker, wherever they lie.
PEAK_WIDTH = 0.005  # Features within this share of their m/z may lie on one peak.
CORRELATED_ON_A_PEAK = 0.4  # There, this correlation is enough.
# A sample's overall level is taken from this many features, where there are as many.
FEATURES_FOR_A_LEVEL = 100


@dataclass(frozen=True, eq=False)
class Stability:
    """How often each marker is chosen, and the Nogueira index: 1 if always alike, 0 by chance.

    A cluster is a peak or a set of correlated features, named after its most chosen member.

    Attributes
    ----------
    features
        For each marker: its frequency, its cluster and, for spectra, its mz.
    clusters
        For each cluster: its frequency, its members and, for spectra, its mz.
    nogueira, nogueira_by_cluster
        The index for single features, and with each cluster counted as one.
    """

    features: pd.DataFrame
    clusters: pd.DataFrame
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
    """Measure the stability of panels of names, each chosen among `n_features`."""
    features = _frequencies(panels).to_frame("frequency").rename_axis("marker")
    names = features.index.tolist()
    mz = None if cohort.features.mz is None else Features.named(names).numbers
    features["cluster"] = [names[leader] for leader in _cluster_leaders(names, mz, cohort)]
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


def _cluster_leaders(names: list[str], mz: FloatArray | None, cohort: Cohort) -> IntArray:
    """Return the first feature of each feature's cluster.

    Each feature in turn, unless it has a cluster, starts one with the free features like it.
    """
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
    profiles = (profiles / (np.linalg.norm(profiles, axis=0) + 1e-12)).T
    leaders = np.full(len(names), -1)
    for feature, profile in enumerate(profiles):
        if leaders[feature] < 0:
            is_near = False if mz is None else np.isclose(mz, mz[feature], PEAK_WIDTH)
            is_alike = profiles @ profile >= np.where(is_near, CORRELATED_ON_A_PEAK, CORRELATED)
            leaders[(leaders < 0) & is_alike] = leaders[feature] = feature
    return leaders


def _ranks_within_classes(columns: IntArray, cohort: Cohort) -> FloatArray:
    """Rank and centre within each class, since any two good markers correlate through the class."""
    ranks = pd.DataFrame(cohort.values[:, columns]).groupby(cohort.outcome.strata).rank(pct=True)
    return np.asarray((ranks - ranks.groupby(cohort.outcome.strata).transform("mean")).fillna(0))
