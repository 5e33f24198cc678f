"""Every stored format, with the migrations from each of its released versions.

To change a format, append a migration, and keep a file of the old version in `tests/formats/`. A
migration works on plain data alone, and is never edited once it is released.
"""

import re
from typing import Any

import numpy as np

from ..utils.wording import snake_case
from .codec import Codec
from .documents import Content, Format


def _tags_2(data: Any) -> Any:
    """An array's layout moved inside its tag, and `$dict` became `$pairs`."""
    if isinstance(data, list):
        return list(map(_tags_2, data))
    if not isinstance(data, dict):
        return data
    table = {key: _tags_2(item) for key, item in data.items()}
    for tag in table.keys() & {"$array", "$packed"}:
        return {tag: [table[tag], table["dtype"], table["shape"]]}
    return {"$pairs": table["$dict"]} if "$dict" in table else table


def _step_2(step: Content) -> Content:
    return {"name": snake_case(step["class"]), "params": step["params"]}


def _model_2(old: Content) -> Content:
    """The predictor was parted from the search that found it, and steps are named as plugins."""
    old = _tags_2(old)
    pipeline, steps = old["pipeline"], []
    for step in [step for step in pipeline["steps"] if step["class"]] if pipeline else ():
        state = dict(step["fitted"])
        names, count = state.pop("feature_names_in_", None), state.pop("n_features_in_")
        features = names and {"count": count, "names": names["$array"][0]}
        steps.append(_step_2(step) | {"features": features, "state": state})
    of_search = ("search_score", "metrics", "stand_ins", "stop_reason", "maximize", "run")
    return {
        "predictor": {key: old[key] for key in ("panel", "model", "allows_missing")}
        | {
            "steps": steps,
            "profile": None,
            "anchors": None,
            "covariates": None,
            "features": {"count": old["n_features"], "names": old["feature_names"]},
            "outcome": {"kind": "classes", "state": {"labels": old["classes"]}},
        },
        "pipeline": pipeline
        and [
            *([step["name"], bool(step["class"])] for step in pipeline["steps"]),
            [pipeline["last"], True],
        ],
        "search": {key: old[key] for key in of_search}
        | {"settings": old["settings"] | {"version": 1}, "evidence": {}},
    }


def _model_3(old: Content) -> Content:
    """Every model has a profile, with limits for each marker and spreads for each stratum."""
    predictor, codec = old["predictor"], Codec()
    stored = codec.decode(predictor["profile"])
    with np.errstate(all="ignore"):
        profile = _profile_3(stored) if stored else _unknown_profile_3(predictor)
    if anchors := codec.decode(predictor["anchors"]):  # they had no floors
        anchors = (*anchors, np.full((2, len(anchors[0])), np.nan))
    changes = {"profile": codec.encode(profile), "anchors": codec.encode(anchors)}
    return old | {"predictor": predictor | changes}


def _profile_3(old: Content) -> Content:
    """The limits of version 2 stay. It had no spread of a single stratum, so those are NaN."""
    size, overall = old["ranges"].shape[1], old["spreads"][1]
    spreads = np.full(old["centres"].shape, np.nan)
    spreads[-1] = overall
    # A column of zeros and ones has a typical size of 1 or none, and no spread on a log scale.
    typical = old["whole"]["typical"]
    is_coded = np.isnan(typical) | ((typical == 1) & (~old["is_positive"] | (overall == 0)))
    norms = {
        key: old[key]
        | {
            "is_coded": is_coded[: len(old[key]["typical"])],
            "least_contrast": -np.inf,
            "most_missing": most_missing,
            "most_negative": 0.5,
        }
        for key, most_missing in (
            ("whole", old["whole"]["most_blank"]),
            ("markers", max(old["most_missing"] / size, 0.5)),
        )
    }
    if old["markers"]["is_signed"].any():  # version 2 put a floor under their sizes
        norms["markers"]["levels"] = (-np.inf, old["markers"]["levels"][1])
    kept = ("columns", "ranges", "centres", "is_positive", "digests", "is_paired", "quantity")
    return {key: old[key] for key in kept} | {
        **norms,
        "marker_limits": _marker_limits_3(old["ranges"]),
        "n_varying": np.full(spreads.shape, np.nan),
        "spreads": spreads,
        "stratum_means": (old["centres"][:-1] / np.where(overall > 0, overall, 1))[:, :size],
        "reference_columns": old["telling"],
        "counts": {"counts per million": "cpm", "unscaled counts": "raw"}.get(old["quantity"]),
        "is_enforced": True,
    }


def _unknown_profile_3(predictor: Content) -> Content:
    """Version 1 kept nothing of its training data, but for the quantiles in a linear model."""
    codec, model = Codec(), predictor["model"]
    panel = codec.decode(predictor["panel"])
    size, n_classes = len(panel), len(codec.decode(predictor["outcome"]["state"]["labels"]))
    ranges, is_coded = np.full((2, size), np.nan), np.zeros(size, bool)
    if model["name"] == "linear":
        knots = codec.decode(model["state"]["knots"])
        ranges = np.array([knots.min(axis=1), knots.max(axis=1)])
        is_coded = np.count_nonzero(np.diff(knots), axis=1) < 3
    norms = {
        "typical": np.ones(size),
        "is_signed": np.ones(size, bool),
        "is_coded": is_coded,
        "levels": (-np.inf, np.inf),
        "most_scatter": np.inf,
        "least_contrast": -np.inf,
        "most_missing": 0.99,
        "most_blank": 0.99,
        "most_negative": 1.0,
    }
    return {
        "columns": panel,
        "whole": norms,
        "markers": norms,
        "marker_limits": _marker_limits_3(ranges),
        "ranges": ranges,
        "n_varying": np.full((n_classes + 1, size), np.nan),
        "centres": np.full((n_classes + 1, size), np.nan),
        "spreads": np.full((n_classes + 1, size), np.nan),
        "stratum_means": np.full((n_classes, size), np.nan),
        "is_positive": np.zeros(size, bool),
        "reference_columns": np.empty((0, 4), np.int64),
        "digests": np.empty(0, np.int64),
        "is_paired": True,  # so that no samples are taken for replicates
        "quantity": None,
        "counts": "raw",  # nothing was scaled while reading
        "is_enforced": False,  # its `predict` answered for every sample
    }


def _marker_limits_3(ranges: Any) -> Any:
    """Without the samples, a limit lies half way to a thousandfold error on a log scale."""
    greatest = np.abs(ranges).max(axis=0)
    return np.array([ranges[0].clip(0) / 30, np.where(greatest > 0, 30 * greatest, np.inf)])


def _checkpoint_2(old: Content) -> Content:
    """A setting may have had several digests in the course of a run, and components have state."""
    state = _tags_2(old["state"])
    population = {"genomes": state.pop("genomes")}  # it is scored again
    return {
        "identity": {key: [digest] for key, digest in old["identity"].items()},
        "state": state | {"evoprot": "0.1.0", "population": population, "states": {}},
    }


def _checkpoint_3(old: Content) -> Content:
    """It lists the parameters that its digests cover. These are those of 0.1.0 and 0.2.0."""
    table = """
        strategy: genetic(local_search warm_up) memetic(local_search) chc(divergence) simple()
            eda(rate share exploration) islands(count interval migrants) niching(niches overlap)
            pareto(objectives prices default_price reference archive)
            mu_plus_lambda(offspring) mu_comma_lambda(offspring);
        encoding: binary_mask(density) mz_list(min_initial) ratios(min_initial pairs logged)
            mz_windows(min_initial reach tolerance);
        fitness: linear() least_squares() cox() estimator(estimator scoring cv)
            knn(neighbors balanced folds)
            leader_clustering(cluster_penalty marker_penalty radius shuffle)
            mlp(pressure size_weight hidden_units weight_decay iterations folds);
        selection: elitism(k scheme distinct) nsga2() tournament(size) rank(pressure) roulette()
            boltzmann(pressure);
        crossover: cut_splice() one_point() two_point() uniform(rate) mixed();
        mutation: bit_flip(rate) replace_gene(rate) shift(distance rate) resize(grow) resample();
        stop: generations(limit) evaluations(limit) time_limit(seconds) perfect(metric)
            fitness_limit(limit) stall_generations(limit) stall_time(seconds)
            tolerance(tolerance window)
    """
    parameters = {
        f"{kind} {name}": names.split()
        for kind, components in re.findall(r"(\w+):([^;]+)", table)
        for name, names in re.findall(r"(\w+)\((.*?)\)", components)
    }
    return old | {
        "parameters": parameters,
        "digested_as": {"stop generations": {"limit": 100}},
        # Batches, pairs and covariates were taken out of X and y before these were digested.
        "unverifiable": ["X", "y", "design"],
    }


def _run_2(old: Content) -> Content:
    new = _tags_2(old)
    if "preparation" in new["options"] and "estimate" in new["options"]:  # of `evoprot run`
        new["options"]["preparation"] = list(map(_step_2, new["options"]["preparation"]))
        new["options"]["reading"]["counts"] = "raw"  # nothing was scaled while reading
    return dict(new)


def _run_3(old: Content) -> Content:
    """It notes the type of X. The command of 0.1.0 read every table as float64."""
    is_of_command = old["versions"].get("evoprot") == "0.1.0" and "reading" in old["options"]
    return old | {"dtype": "float64" if is_of_command else None}


def _trial_3(old: Content) -> Content:
    """A trial has its front, and says which it was. Only version 1 counted mistakes, as `wrong`."""
    added = dict.fromkeys(["dataset", "variant", "split", "seed", "front"])
    return old | {"result": added | old["result"]}


def configuration_2(old: Content) -> Content:
    """A strategy or an operator at its default becomes unset, since it chose no algorithm."""
    scheme = {"name": "tournament", "size": 2}
    defaults: dict[str, Any] = {
        "strategy": {"name": "genetic", "local_search": None, "warm_up": 10},
        "selection": {"name": "elitism", "k": None, "scheme": scheme, "distinct": True},
        "crossover": {"name": "uniform", "rate": 0.5},
        "mutation": {"name": "replace_gene", "rate": None},
        "crossover_rate": 1.0,
        "mutation_rate": 1.0,
        "variation": "sequential",
    }

    def is_default(value: Any, default: Any) -> bool:
        if not isinstance(default, dict):
            return bool(value == default)
        in_toml = {key: "None" if item is None else item for key, item in default.items()}
        return value in (default["name"], default, in_toml)

    unset = [key for key, default in defaults.items() if is_default(old.get(key), default)]
    return old | dict.fromkeys(unset)


MODEL = Format("model", [_model_2, _model_3], is_sealed=True)
CHECKPOINT = Format("checkpoint", [_checkpoint_2, _checkpoint_3], is_sealed=True)
RUN = Format("run", [_run_2, _run_3])
TRIAL = Format("trial", [_tags_2, _trial_3])
CONFIGURATION = Format("configuration", [configuration_2])
STUDY = Format("study")  # This is the TOML file that describes a study, and the next its result.
STUDY_RESULT = Format("study result", is_sealed=True)
