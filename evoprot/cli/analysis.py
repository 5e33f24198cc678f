"""The work of `evoprot run`: from its options to an analysis, and from that to the terminal."""

import re
import tomllib
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn import clone
from sklearn.pipeline import Pipeline

from ..data.dataset import Dataset
from ..data.features import Features
from ..evaluation.analysis import analyse, steps_for
from ..evaluation.analysis_result import Analysis, named_panel
from ..evaluation.repeating import Repeat
from ..evaluation.stability import PEAK_WIDTH
from ..evaluation.subgroups import metric_name
from ..formats.toml import read_toml
from ..formats.values import decode
from ..outcomes.kinds import kind_of
from ..report.output import Destination
from ..report.run import publish
from ..search.base import BaseSearch
from ..search.config import from_config
from ..search.fitness import UnsuitedError
from ..search.fitted import tuned_values, unconfirmed
from ..utils.errors import InputError
from ..utils.seeding import seed_of
from ..utils.wording import counted, short_names
from . import terminal

MOST_ROWS = 25  # Even with --verbose, a table in the terminal is cut here.

Options = dict[str, Any]


def run_and_show(
    data: Dataset,
    arguments: dict[str, Any],
    destination: Destination,
    verbose: bool,
    earlier: Repeat | None = None,
) -> None:
    """Analyse the data, print each result as it comes, and write the files.

    Unless it is `verbose`, all that is printed fits on one screen.
    """
    data.require_labels()
    (terminal.dataset if verbose else terminal.outline)(data)
    try:
        with terminal.Stages() as stages:

            def show_panel(model: Pipeline) -> None:
                stages.close()
                _show_panel(model[-1], data, verbose)

            analysis = analyse(data, **arguments, progress=stages.tell, on_panel=show_panel)
        if earlier:
            earlier.check_result(analysis)
        if verbose:
            _show_findings(analysis)
        _show_answer(analysis, verbose)
        with terminal.progress("Writing the report"):
            publish(destination, analysis)
    except KeyboardInterrupt:
        raise KeyboardInterrupt("Nothing was written.") from None
    terminal.say(destination.receipt(verbose))


def _show_panel(search: BaseSearch, data: Dataset, verbose: bool) -> None:
    if warning := unconfirmed(search):
        terminal.say()
        terminal.paragraph(warning, "bold")
    terminal.heading(f"Panel of {counted(len(search.panel_), 'marker')}")
    if (markers := named_panel(search, data)).shape[1] == 1 and len(markers) <= MOST_ROWS:
        terminal.pairs([(markers.columns[0], ", ".join(markers.iloc[:, 0]))])
    else:
        # A line has no room for both the evidence and the model's terms, which the report gives.
        terms = ["weight", "direction"] if "evidence" in markers else []
        markers = markers.drop(columns=terms, errors="ignore")
        if verbose:
            terminal.table(markers, MOST_ROWS)
        else:
            terminal.narrow_table(markers.drop(columns="stand-ins", errors="ignore"))
    if verbose and len(parts := search.model_table_):
        terminal.heading(
            f"{'Clusters' if 'cluster' in parts else 'Model'}, on the training samples"
        )
        terminal.table(parts, MOST_ROWS)


def _show_findings(analysis: Analysis) -> None:
    terminal.heading("Held-out performance, with 95% intervals")
    terminal.pairs([*analysis.assessment.describe(), *(("Note", note) for note in analysis.notes)])
    if "CV in QCs" in analysis.panel:
        terminal.heading("Variation in the pooled QC samples")
        terminal.table(analysis.panel[[analysis.panel.columns[0], "CV in QCs"]], MOST_ROWS)
    terminal.heading("Audit")
    terminal.pairs((severity.capitalize(), text) for severity, text in analysis.doubts)


def _show_answer(analysis: Analysis, verbose: bool) -> None:
    """Print the answer, and then as much of the rest as a screen has room for."""
    result = analysis.assessment
    sentences = [analysis.answer, analysis.against_baselines]
    if result.p_value is not None:
        sentences.append(f"Against permuted labels, p = {result.p_value:.3g}.")
    terminal.say()
    for text in filter(None, [" ".join(filter(None, sentences)), analysis.planted]):
        (terminal.say if verbose else terminal.paragraph)(text, "bold")
    lines = []
    if not verbose:
        lines += [(kind.capitalize(), text) for kind, text in analysis.doubts if kind != "passed"]
        lines += [("Note", note) for note in (*analysis.notes, *result.notes)]
    if len(table := analysis.by_block):
        names = short_names(table.index, 20)
        shown = map("{} {}".format, names, map(result.shown, table["estimate"]))
        lines.append(("By block", f"{metric_name(result.question)}: {', '.join(shown)}"))
    if not verbose and analysis.estimate.get("subgroups") is not True:
        lines += terminal.subgroup_lines(result)
    if analysis.plain_cost:
        lines.append(("Plain", f"{analysis.plain_cost} --model plain locks it."))
    if tuned := tuned_values(analysis.search):
        lines.append(("Evolved", tuned))
    if analysis.formula:
        title = "Formula" if analysis.search.formula_ else "Its formula"
        # Half a formula would be a wrong one.
        is_whole = verbose or terminal.fits_a_screen([*lines, (title, analysis.formula)])
        lines.append((title, analysis.formula if is_whole else "is in the report."))
    terminal.say()
    terminal.pairs(lines if verbose else terminal.within_a_screen(lines))


def study_of(
    path: Any, files: Options, searching: Options, preparing: Options
) -> tuple[Dataset, BaseSearch, Options]:
    """Read the data, and make the search and the preparation that the options ask for."""
    # The search is first made without the data, so that a misspelt name is found at once.
    with suppress(UnsuitedError):
        search_of(searching, "survival" if "time" in files else "classes")
    preparation, data = preparation_of(preparing, files.get("ppm")), terminal.read(path, files)
    search = search_of(searching, kind_of(data.require_labels()).kind)
    search.set_params(**features_of(searching, data, search, preparation))
    return data, search, preparation


def search_of(given: Options, outcome: str = "classes") -> BaseSearch:
    """Make the search from the recipe, the configuration, the named options and --set, in turn."""
    changes = dict(given)
    file, pairs = changes.pop("config", None), changes.pop("set", ())
    config = {"outcome": outcome} | (read_toml(file) if file else {})
    if "recipe" in changes:
        config["recipe"] = changes.pop("recipe")
    if "threshold" in changes:
        changes["threshold"] = dict([_setting(changes["threshold"])])
    if "tune" in changes:
        changes["param_distributions"] = dict(map(_tuned, changes.pop("tune")))
    if "generations" in changes:
        changes["stop__generations__limit"] = changes.pop("generations")
    if len(changes.get("stop", ())) == 1:
        (changes["stop"],) = changes["stop"]
    search = from_config(config).set_params(**changes).set_params(**dict(map(_setting, pairs)))
    # Both of these raise on a wrong setting, before any data are read.
    search.settings()
    seed_of(search.random_state)
    return search


def _setting(pair: str) -> tuple[str, Any]:
    """Parse a KEY=VALUE, whose value is TOML or else a bare word.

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


def _tuned(pair: str) -> tuple[str, Any]:
    """Parse a KEY=VALUE, whose value is a list or a SciPy distribution.

    >>> _tuned("fitness.neighbors=[3, 5]"), _tuned("fitness.radius=uniform(0.5, 2)")[1].args
    (('fitness__neighbors', [3, 5]), (0.5, 2))
    """
    key, value = _setting(pair)
    if isinstance(value, str) and (call := re.fullmatch(r"(\w+)\((.*)\)", value)):
        value = _setting(f'{key}={{distribution = "{call[1]}", args = [{call[2]}]}}')[1]
    return key, value


def preparation_of(given: Options, read_ppm: int | None) -> Options:
    """Turn the options for preparing spectra into those of `preparation_steps`."""
    if read_ppm and "bin" in given:
        raise InputError("--ppm and --bin both sum the spectra into bins. Give one of them.")
    # After --ppm the step merges nothing, but it makes the saved model say how to read new data.
    return {key: given[key] for key in given.keys() - {"bin"}} | {"ppm": given.get("bin", read_ppm)}


def features_of(given: Options, data: Dataset, search: BaseSearch, preparation: Options) -> Options:
    """Turn --include and --exclude into m/z values, if the features are named by their m/z."""
    if (features := Features.of(data.X)).mz is None:
        return {}
    others = features.labels(np.flatnonzero(np.isnan(features.numbers)))
    found: Options = {
        key: [text if text in others or {*"*?"} & {*text} else _mz(text) for text in given[key]]
        for key in {"include", "exclude"}.intersection(given)
    }
    if "exclude" in found and features.is_profile:
        # The whole peak is excluded, or the search would take the neighbouring point.
        few = data.X.iloc[:3]
        for step in steps_for(features, search, preparation):
            few = clone(step).fit_transform(few)
        axis = Features.of(few).numbers
        peaks = [
            [mz] if isinstance(mz, str) else axis[np.isclose(axis, mz, PEAK_WIDTH)].tolist() or [mz]
            for mz in found["exclude"]
        ]
        found["exclude"] = [point for peak in peaks for point in peak]
    return found


def _mz(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"These features are m/z values, and {text!r} is none.") from None
