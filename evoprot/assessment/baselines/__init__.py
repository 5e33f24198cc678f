"""Standard classifiers to set beside a search. They take missing values and several classes."""

from typing import Any

from ...search.estimator import PanelSearch
from ..cohort import Cohort
from ..routing import parts_of
from .boosting import Boosting
from .centroids import PAM
from .sparse import BestMarker, Lasso

__all__ = ["PAM", "BestMarker", "Boosting", "Lasso", "default_baselines"]


def default_baselines(estimator: Any, cohort: Cohort) -> dict[str, Any]:
    """The four, with lasso held to the search's cap, and spectra normalised as is usual."""
    caps = [part.max_features for part in parts_of(estimator) if isinstance(part, PanelSearch)]
    are_spectra = cohort.mz is not None
    return {
        "boosting": Boosting(normalise=are_spectra),
        "PAM": PAM(normalise=are_spectra),
        "lasso": Lasso(max_features=caps[-1]) if caps and caps[-1] else Lasso(),
        "best single marker": BestMarker(),
    }
