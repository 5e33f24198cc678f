"""The contract of a baseline."""

from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator

from ..data.features import Features
from ..plugin.stored import PicklesByName
from ..utils.wording import snake_case


class Baseline(PicklesByName, BaseEstimator):
    """A scikit-learn estimator that `assess` can score beside a search, on the same features.

    If it has `get_support`, the size of its panel is shown. `title` names it in tables.
    """

    kind: ClassVar[str] = "baseline"
    name: ClassVar[str]
    title: ClassVar[str]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.name = vars(cls).get("name", snake_case(cls.__name__))
        cls.title = vars(cls).get("title", cls.name)

    @classmethod
    def beside(cls, features: Features, max_features: int | None) -> Self:
        """Return an unfitted baseline that is a fair rival to a search.

        Parameters
        ----------
        features
            The features that the search gets.
        max_features
            The most markers that the search's panel may have, or None.
        """
        return cls()
