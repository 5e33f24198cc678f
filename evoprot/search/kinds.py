"""The search for each kind of outcome."""

from .base import BaseSearch
from .classifier import PanelSearch
from .regressor import PanelRegressor
from .survival import PanelSurvival

SEARCHES: dict[str, type[BaseSearch]] = {
    one.outcome_type.kind: one for one in (PanelSearch, PanelRegressor, PanelSurvival)
}
