"""Saving and opening results: a fitted search, or a study."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline

from .formats.versions import STUDY_RESULT
from .search import saving as models
from .search.base import BaseSearch
from .studies.saving import load_study, save_study, stored_trials
from .studies.study import Study
from .utils.files import PathLike


def save(model: BaseSearch | Pipeline | Study, path: PathLike) -> None:
    """Write a fitted search with its settings and history, or a study, to a versioned JSON file.

    Scikit-learn estimators in a search are kept too. Classes and functions from a script or another
    library are kept by name, and `load` must then be told to trust them. A study is plain data.

    Parameters
    ----------
    model
        A fitted search, a Pipeline that ends in one, or what `evoprot.compare` returned.
    path
        The file, which is replaced if it exists.
    """
    if isinstance(model, Study):
        save_study(model, path)
    else:
        models.save(model, path)


def load(path: PathLike, *, trusted: Iterable[Any] = (), allow_pickle: bool = False) -> Any:
    """Read a model, a study or a study's store, of this release or an earlier one.

    Parameters
    ----------
    path
        A file that `save` wrote, or a folder that was the `store` of `evoprot.compare`.
    trusted
        Classes and functions of a script or another library that the model may use, or their
        full names. Those of evoprot, its plugins and scikit-learn need not be listed.
    allow_pickle
        Whether to open a file that `joblib.dump` or `pickle` wrote, in any release. Such a file
        can run any code as it opens, so allow only one that you trust.

    Returns
    -------
    PanelSearch, PanelRegressor, PanelSurvival, Pipeline, Study or DataFrame
        The fitted model, which predicts without the components that the search used. Or the
        study, for which nothing runs again. Or a row for each trial in the store.
    """
    if Path(path).expanduser().is_dir():
        return stored_trials(path)
    if STUDY_RESULT.is_format_of(path):
        return load_study(path)
    return models.load(path, trusted=trusted, allow_pickle=allow_pickle)
