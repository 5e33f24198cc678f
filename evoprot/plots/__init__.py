"""The plots of the reports. Each draws on the axes `ax`, or on new ones, and returns them."""

from .assessment import (
    baselines,
    calibration,
    confusion,
    decision_curve,
    error_by_size,
    roc,
    selection_frequency,
)
from .markers import close_up, marker_values, spectra
from .outcomes import agreement, horizon_calibration, risk_groups
from .runs import by_generation, critical_difference, ecdf
from .search import clusters, convergence
from .study import convergence_bands, error_against_size, mean_ranks, paired_differences

__all__ = [
    "agreement",
    "baselines",
    "by_generation",
    "calibration",
    "close_up",
    "clusters",
    "confusion",
    "convergence",
    "convergence_bands",
    "critical_difference",
    "decision_curve",
    "ecdf",
    "error_against_size",
    "error_by_size",
    "horizon_calibration",
    "marker_values",
    "mean_ranks",
    "paired_differences",
    "risk_groups",
    "roc",
    "selection_frequency",
    "spectra",
]
