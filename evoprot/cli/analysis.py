"""An analysis as the terminal shows it."""

from typing import Any

from sklearn.pipeline import Pipeline

from ..data.dataset import Dataset
from ..evaluation.analysis.analyse import analyse
from ..evaluation.analysis.repeating import Repeat
from ..evaluation.analysis.result import Analysis, named_panel
from ..report.output import Destination
from ..report.run import publish
from ..search.base import BaseSearch
from ..search.summary import unconfirmed
from ..utils.wording import counted
from . import terminal

MOST_ROWS = 25


def run_aloud(
    data: Dataset,
    arguments: dict[str, Any],
    destination: Destination,
    earlier: Repeat | None = None,
) -> None:
    data.require_labels()
    terminal.dataset(data)
    try:
        with terminal.Stages() as stages:

            def show_panel(model: Pipeline) -> None:
                stages.close()
                _show_panel(model[-1], data)

            analysis = analyse(data, **arguments, progress=stages.tell, on_panel=show_panel)
        if earlier:
            earlier.check_result(analysis)
        _show_findings(analysis)
        with terminal.progress("Writing the report"):
            publish(destination, analysis)
    except KeyboardInterrupt:
        raise KeyboardInterrupt("Nothing was written.") from None
    terminal.say()
    terminal.say(destination.receipt())


def _show_panel(search: BaseSearch, data: Dataset) -> None:
    if caution := unconfirmed(search):
        terminal.heading(caution)
    terminal.heading(f"Panel of {counted(len(search.panel_), 'marker')}")
    if (markers := named_panel(search, data)).shape[1] == 1 and len(markers) <= MOST_ROWS:
        terminal.pairs([(markers.columns[0], ", ".join(markers.iloc[:, 0]))])
    else:
        # A line has no room for both the evidence and the model's terms, which the report gives.
        terms = ["weight", "direction"] if "evidence" in markers else []
        terminal.table(markers.drop(columns=terms, errors="ignore"), MOST_ROWS)
    if len(parts := search.model_table_):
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
    terminal.say()
    verdict = analysis.unconfirmed, analysis.answer, analysis.against_baselines
    terminal.say(" ".join(filter(None, verdict)), "bold")
    if analysis.planted:
        terminal.say(analysis.planted, "bold")
