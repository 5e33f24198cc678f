"""From the options of `evoprot run` to its search, its preparation and its folds."""

import tomllib
from typing import Any

import numpy as np
from sklearn import clone

from ..assessment.folds import REPEATS
from ..assessment.noise import NOISE_BELOW, noise_region
from ..assessment.stability import PEAK_WIDTH
from ..config import from_config, read_toml
from ..config.values import decode
from ..data.axis import is_profile
from ..data.dataset import Dataset
from ..errors import InputError
from ..preparation import Step, preparation_steps
from ..report.methods import as_list
from ..search.estimator import PanelSearch
from ..search.settings import seed_of

Options = dict[str, Any]


def search_of(wishes: Options) -> PanelSearch:
    """The recipe, changed by the configuration, then by the named options, then by --set."""
    changes = dict(wishes)
    file, pairs = changes.pop("config", None), changes.pop("set", ())
    config = read_toml(file) if file else {}
    if "recipe" in changes:
        config["recipe"] = changes.pop("recipe")
    if "generations" in changes:
        changes["stop__generations__limit"] = changes.pop("generations")
    if len(changes.get("stop", ())) == 1:
        (changes["stop"],) = changes["stop"]
    search = from_config(config).set_params(**changes).set_params(**dict(map(_setting, pairs)))
    search.settings()
    return search.set_params(random_state=seed_of(search.random_state), n_jobs=1)


def _setting(pair: str) -> tuple[str, Any]:
    """A KEY=VALUE, whose value is TOML or else a bare word.

    >>> _setting("stop.time_limit.seconds=30"), _setting("selection.scheme=rank")
    (('stop__time_limit__seconds', 30), ('selection__scheme', 'rank'))
    """
    key, sign, text = map(str.strip, pair.partition("="))
    if not sign or not key:
        raise InputError(f"--set takes KEY=VALUE, such as selection.pressure=1.5, not {pair!r}.")
    try:
        value = decode(tomllib.loads(f"value = {text}")["value"])
    except tomllib.TOMLDecodeError:
        value = None if text == "None" else text
    return key.replace(".", "__").replace("-", "_"), value


def steps_for(
    data: Dataset, search: PanelSearch, options: Options, read_ppm: int | None
) -> tuple[list[Step], list[str]]:
    """The preparation, and a note on each choice that the user might not expect."""
    options, notes = dict(options), []
    if read_ppm and "bin" in options:
        raise InputError("--ppm and --bin both sum the spectra into bins. Give one of them.")
    # After --ppm the step merges nothing, but it makes the saved model say how to read new data.
    options["ppm"] = options.pop("bin", read_ppm)
    if not options.keys() & {"mz_min", "mz_max"} and noise_region(data.X).any():
        options["mz_min"] = NOISE_BELOW
        notes.append(
            f"Only m/z above {NOISE_BELOW:,} was searched, since lighter ions in protein "
            "profiles are mostly matrix noise. --mz-min 0 searches them too."
        )
    named = [*as_list(search.include), *as_list(search.exclude)]
    if named and options.setdefault("peaks", False):
        raise InputError("Each fold finds its own --peaks, so none can be included or excluded.")
    needs_raw = search.settings()["fitness"].name == "leader_clustering"
    steps = preparation_steps(data.mz, "leader" if needs_raw else "linear", **options)
    if steps and any(isinstance(one, int) for one in named):
        raise InputError("In include and exclude, write each m/z with a decimal point.")
    return steps, notes


def features_of(wishes: Options, data: Dataset, steps: list[Step]) -> Options:
    """--include and --exclude as m/z values, where the features are such."""
    if data.mz is None:
        return {}
    found: Options = {
        key: list(map(_mz, wishes[key])) for key in ("include", "exclude") if key in wishes
    }
    if "exclude" in found and is_profile(np.sort(data.mz)):
        # Without one point, a search would take its neighbour.
        few = data.X.iloc[:3]
        for step in steps:
            few = clone(step).fit_transform(few)
        axis = few.columns.to_numpy(float)
        peaks = [axis[np.isclose(axis, mz, PEAK_WIDTH)].tolist() or [mz] for mz in found["exclude"]]
        found["exclude"] = [point for peak in peaks for point in peak]
    return found


def _mz(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"These features are m/z values, and {text!r} is none.") from None


def estimate_of(options: Options, data: Dataset) -> Options:
    """The arguments of `assess`, and `leave_one_batch_out`."""
    estimate = {"baselines": True, "leave_one_batch_out": False} | options
    if not estimate["leave_one_batch_out"]:
        return {"repeats": REPEATS} | estimate
    if options.keys() & {"cv", "repeats"}:
        raise InputError("--leave-one-batch-out sets the folds: drop --folds and --repeats.")
    if data.batches is None:
        raise InputError("--leave-one-batch-out needs batches: name their column with --batch.")
    return estimate
