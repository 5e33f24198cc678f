"""From templates and charts to one file."""

import inspect
from collections.abc import Callable
from datetime import date
from functools import cache
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from .. import __version__
from ..charts import paper, performance
from ..charts.chart import Chart
from ..evaluation.estimates import Estimates
from ..evaluation.subgroups import FEWEST_SUBJECTS, metric_name
from ..utils.files import PathLike, write_whole
from ..utils.wording import cell, counted, shortened
from .svg import most_lines, svg

THIRD, HALF, WIDE = 216, 331, 684  # widths on the page, in points
HEIGHT = 230


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("evoprot.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # which takes longer than it saves on one page
    )
    environment.filters.update(cell=cell, counted=counted, short=shortened)
    environment.globals.update(fewest_in_a_subgroup=FEWEST_SUBJECTS)
    return environment


def write_page(path: PathLike, name: str, **content: Any) -> None:
    page = templates().get_template(name).render(version=__version__, today=date.today(), **content)
    write_whole(path, page.encode(errors="backslashreplace"))


def picture(plot: Callable[..., Chart], *data: Any, width: float = HALF, **choices: str) -> Markup:
    """Draw a plot for a page. If its rows have names, they set its height and replace its label."""
    chart = plot(*data, **choices)
    rows = len(chart.y.names)
    height = max(HEIGHT, (150 if chart.x.names else 50) + 12 * rows * most_lines(chart.y.names))
    if rows and not chart.x.names:
        chart.y.label, height = "", min(height, 54 + 21 * rows)
    return Markup(svg([chart], width, height, inspect.getdoc(plot) or ""))


def outcome_pictures(result: Estimates) -> dict[str, Any]:
    """Draw the plots that the outcome's template shows, and one for each kind of subgroup."""
    known = [name for name in result.outcome.plots if result.details[name] is not None]
    annotations = result.by_subgroup.index.unique("annotation")
    return {name: picture(getattr(performance, name), result) for name in known} | {
        "subgroups": {name: picture(paper.subgroups, result, name) for name in annotations}
    }


def subgroup_rows(result: Estimates) -> pd.DataFrame:
    """Return a result's `by_subgroup`, with headings and words for a reader."""
    table = result.by_subgroup.reset_index()
    notes = table.pop("too_small").map({True: "too small to tell", False: ""})
    return table.assign(metric=table["metric"].map(metric_name), note=notes)
