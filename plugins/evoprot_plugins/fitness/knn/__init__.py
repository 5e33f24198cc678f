"""The fitness `knn`: compiled nearest neighbours."""

from .fitness import Knn, KnnModel

__all__ = ["Knn", "KnnModel"]
