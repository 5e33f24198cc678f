"""From the options of `evoprot run` to the arguments of `analyse`."""

import tomllib
from typing import Any

import numpy as np
from sklearn import clone

from ..data.dataset import Dataset
from ..data.features import Features
from ..evaluation.analysis.analyse import steps_for
from ..evaluation.assessment.stability import PEAK_WIDTH
from ..formats.toml import read_toml
from ..formats.values import decode
from ..search.base import BaseSearch
from ..search.config import from_config
from ..utils.errors import InputError
from ..utils.seeding import seed_of

Options = dict[str, Any]


def search_of(given: Options, outcome: str = "classes") -> BaseSearch:
    """The recipe, changed by the configuration, then by the named options, then by --set."""
    changes = dict(given)
    file, pairs = changes.pop("config", None), changes.pop("set", ())
    config = {"outcome": outcome} | (read_toml(file) if file else {})
    if "recipe" in changes:
        config["recipe"] = changes.pop("recipe")
    if "threshold" in changes:
        changes["threshold"] = dict([_setting(changes["threshold"])])
    if "generations" in changes:
        changes["stop__generations__limit"] = changes.pop("generations")
    if len(changes.get("stop", ())) == 1:
        (changes["stop"],) = changes["stop"]
    search = from_config(config).set_params(**changes).set_params(**dict(map(_setting, pairs)))
    search.settings()
    seed_of(search.random_state)
    return search


def _setting(pair: str) -> tuple[str, Any]:
    """A KEY=VALUE, whose value is TOML or else a bare word.

    >>> _setting("stop.time_limit.seconds=30"), _setting("selection.scheme=rank")
    (('stop__time_limit__seconds', 30), ('selection__scheme', 'rank'))
    """
    key, sign, text = map(str.strip, pair.partition("="))
    if not sign or not key:
        raise InputError(f"A setting is KEY=VALUE, such as selection.pressure=1.5, not {pair!r}.")
    try:
        value = decode(tomllib.loads(f"value = {text}")["value"])
    except tomllib.TOMLDecodeError:
        value = None if text == "None" else text
    return key.replace(".", "__").replace("-", "_"), value


def preparation_of(given: Options, read_ppm: int | None) -> Options:
    if read_ppm and "bin" in given:
        raise InputError("--ppm and --bin both sum the spectra into bins. Give one of them.")
    # After --ppm the step merges nothing, but it makes the saved model say how to read new data.
    return {key: given[key] for key in given.keys() - {"bin"}} | {"ppm": given.get("bin", read_ppm)}


def features_of(given: Options, data: Dataset, search: BaseSearch, preparation: Options) -> Options:
    """--include and --exclude as m/z values, where the features are such."""
    if (features := Features.of(data.X)).mz is None:
        return {}
    others = features.labels(np.flatnonzero(np.isnan(features.numbers)))
    found: Options = {
        key: [text if text in others else _mz(text) for text in given[key]]
        for key in {"include", "exclude"}.intersection(given)
    }
    if "exclude" in found and features.is_profile:
        # Without one point, a search would take its neighbour.
        few = data.X.iloc[:3]
        for step in steps_for(features, search, preparation):
            few = clone(step).fit_transform(few)
        axis = Features.of(few).numbers
        peaks = [
            [one] if one in others else axis[np.isclose(axis, one, PEAK_WIDTH)].tolist() or [one]
            for one in found["exclude"]
        ]
        found["exclude"] = [point for peak in peaks for point in peak]
    return found


def _mz(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"These features are m/z values, and {text!r} is none.") from None
