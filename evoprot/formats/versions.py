"""Every stored format, with the migrations from each of its released versions.

To change a format, append a migration, and keep a file of the old version in `tests/formats/`. A
migration works on plain data alone, and is never edited once it is released.
"""

from typing import Any

from ..core.wording import snake_case
from .documents import Content, Format


def _tags_2(data: Any) -> Any:
    """An array's layout moved inside its tag, and `$dict` became `$pairs`."""
    if isinstance(data, list):
        return list(map(_tags_2, data))
    if not isinstance(data, dict):
        return data
    table = {key: _tags_2(one) for key, one in data.items()}
    for tag in table.keys() & {"$array", "$packed"}:
        return {tag: [table[tag], table["dtype"], table["shape"]]}
    return {"$pairs": table["$dict"]} if "$dict" in table else table


def _step_2(step: Content) -> Content:
    return {"name": snake_case(step["class"]), "params": step["params"]}


def _model_2(old: Content) -> Content:
    """The predictor was parted from the search that found it, and steps are named as plugins."""
    old = _tags_2(old)
    pipeline, steps = old["pipeline"], []
    for step in [one for one in pipeline["steps"] if one["class"]] if pipeline else ():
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
            *([one["name"], bool(one["class"])] for one in pipeline["steps"]),
            [pipeline["last"], True],
        ],
        "search": {key: old[key] for key in of_search}
        | {"settings": old["settings"] | {"version": 1}, "evidence": {}},
    }


def _checkpoint_2(old: Content) -> Content:
    """A setting may have had several digests in the course of a run, and components have state."""
    state = _tags_2(old["state"])
    population = {"genomes": state.pop("genomes")}  # it is scored again
    return {
        "identity": {key: [one] for key, one in old["identity"].items()},
        "state": state | {"evoprot": "0.1.0", "population": population, "states": {}},
    }


def _run_2(old: Content) -> Content:
    new = _tags_2(old)
    if "preparation" in new["options"] and "estimate" in new["options"]:  # of `evoprot run`
        new["options"]["preparation"] = list(map(_step_2, new["options"]["preparation"]))
        new["options"]["reading"]["counts"] = "raw"  # nothing was scaled while reading
    return dict(new)


def _trial_3(old: Content) -> Content:
    """The counts of mistakes are gone. Errors are worked out from the predictions."""
    return old | {"result": {key: value for key, value in old["result"].items() if key != "wrong"}}


MODEL = Format("model", [_model_2], is_sealed=True)
CHECKPOINT = Format("checkpoint", [_checkpoint_2], is_sealed=True)
RUN = Format("run", [_run_2])
TRIAL = Format("trial", [_tags_2, _trial_3])
CONFIGURATION = Format("configuration")
STUDY = Format("study")
