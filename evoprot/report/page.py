"""From templates and Matplotlib figures to one file."""

import inspect
import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any
from xml.etree import ElementTree

import jinja2
import matplotlib.style
from markupsafe import Markup
from matplotlib.figure import Figure

from .. import __version__, plots
from ..core.files import PathLike, write_whole
from ..core.wording import cell, counted, shortened
from ..evaluation.estimates import Estimates
from ..plots.style import GREY, INK

STYLE = {
    "font.family": "DejaVu Sans",  # only to measure with: it is wider than the page's fonts
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "path.simplify_threshold": 0.3,
    "svg.fonttype": "none",  # text stays text, and the browser has the glyphs of any script
    "svg.hashsalt": "evoprot",
}
LONG_DECIMALS = re.compile(r"(\.\d)\d+")


def write_page(path: PathLike, template: str, **content: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("evoprot.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(cell=cell, counted=counted, short=shortened)
    page = environment.get_template(template).render(
        version=__version__, today=date.today(), **content
    )
    write_whole(path, page.encode(errors="backslashreplace"))


@contextmanager
def drawing() -> Iterator[None]:
    """The report's look, whatever the user's own Matplotlib settings are."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def picture(
    plot: Callable[..., Any], *data: Any, size: tuple[float, float] = (4.6, 3.2), **labels: str
) -> Markup:
    """One plot as SVG. `size` is in inches, and `labels` replace those of its axes."""
    figure = Figure(size, layout="constrained")
    plot(*data, ax=figure.subplots()).set(**labels)
    return svg(figure, inspect.getdoc(getattr(plot, "func", plot)) or "")


def svg(figure: Figure, description: str) -> Markup:
    """A figure as an element of a page, in about half the bytes that Matplotlib writes."""
    figure.savefig(buffer := io.BytesIO(), format="svg", transparent=True)
    root = ElementTree.fromstring(buffer.getvalue())
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": description}
    for element in root.iter():
        element.tag, element.tail = element.tag.rpartition("}")[2], None
        element.attrib = {
            key.rpartition("}")[2]: _rounded(value) if key in ("d", "x", "y") else value
            for key, value in element.attrib.items()
            if not (key == "id" and element.tag == "g")
        }
    root.remove(root[0])  # the metadata
    for group in root.iter("g"):
        styles = {dot.get("style") if dot.tag == "use" else None for dot in group}
        if len(styles) == 1 and None not in styles:
            for dot in group:
                group.set("style", dot.attrib.pop("style"))
    return Markup(ElementTree.tostring(root, "unicode"))


def _rounded(coordinates: str) -> str:
    return " ".join(LONG_DECIMALS.sub(r"\1", coordinates).split())


def outcome_pictures(result: Estimates) -> dict[str, Markup]:
    """Those that the outcome's template shows."""
    known = [name for name in result.outcome.plots if result.details[name] is not None]
    return {name: picture(getattr(plots, name), result) for name in known}
