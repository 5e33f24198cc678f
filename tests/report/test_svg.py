import re
from xml.etree import ElementTree

import numpy as np
import pytest

from evoprot.charts.chart import Axis, Band, Chart, Line, Text, dots, row_axis
from evoprot.report.svg import svg


def drawn(chart):
    return ElementTree.fromstring(svg([chart], 330, 230, '"<about>"'))


def corners(picture, colour):
    """Of each stroke."""
    path = picture.find(f".//path[@stroke='{colour}']").get("d")
    strokes = (stroke.replace("l", " ").split() for stroke in path.split("M")[1:])
    return [np.array(stroke, float).reshape(-1, 2).cumsum(axis=0) for stroke in strokes]


@pytest.mark.parametrize(("is_log", "x"), [(False, [0, 20, 100]), (True, [0.01, 1, 100])])
def test_points_lie_at_the_ticks_of_their_values(is_log, x):
    chart = Chart(Axis("x", is_log=is_log), Axis("y"), [Line(x, [7, 3, 5], "red")])
    picture = drawn(chart)
    texts = {text.text: text for text in picture.iter("text")}
    [(across, up)] = (stroke.T for stroke in corners(picture, "red"))
    assert across == pytest.approx([float(texts[f"{one:g}"].get("x")) for one in x], abs=0.11)
    baselines = np.array([float(texts[one].get("y")) for one in "735"])
    assert up == pytest.approx(baselines - 3.15, abs=0.11)
    assert across[0] < across[1] and up[0] < up[1]


def test_a_long_spectrum_stays_small_and_keeps_its_spikes_and_gaps():
    y = np.random.default_rng(0).uniform(0.4, 0.6, 850_000)
    y[[123_457, 400_000, 765_431]] = 1, np.nan, 0
    chart = Chart(Axis("x"), Axis("y"), [Line(range(len(y)), y, "red")])
    picture = drawn(chart.add(Line([123_457, 765_431], [1, 0], "blue")))
    first, second = corners(picture, "red")
    spikes = first[first[:, 1].argmin()], second[second[:, 1].argmax()]
    np.testing.assert_allclose(spikes, corners(picture, "blue")[0], atol=0.45)
    assert len(first) + len(second) < 2000


ODD = [[], [np.nan], [0, 0], [-5], [1, np.inf], [1e-30, 3e-30], [-1e30, 1e30], [1e9, 1e9 + 1e-6]]


@pytest.mark.parametrize("values", [*ODD, [1e9, 1e9 + 3], [3, 3.001]], ids=str)
@pytest.mark.parametrize("is_log", [False, True])
def test_odd_values_get_distinct_ticks_and_stay_in_the_picture(values, is_log):
    marks = [Line(values, values), dots(values, values), Band(values, values, values)]
    picture = drawn(Chart(Axis("", is_log=is_log), row_axis("", ["a"]), marks[1:2]))
    labels = [text.text for text in picture.iter("text")]
    assert len(set(labels)) == len(labels) > 2
    text = svg([Chart(Axis("", is_log=is_log), Axis(""), marks)], 330, 230, "")
    assert not re.search("nan|inf", text)
    starts = np.array(re.findall(r"M(\S+) (-?[\d.]+)", text), float)
    assert ((starts >= 0) & (starts <= (330, 230))).all()


def test_a_name_is_text_wherever_it_stands():
    name = '</text><a href="x">&amp;'
    marks = [Line([0, 1], [0, 0], label=name), Text(0, 0, name)]
    picture = drawn(Chart(Axis(name), row_axis(name, [name]), marks, "above"))
    assert [text.text for text in picture.iter("text")].count(name) == 5
    assert picture.get("aria-label") == '"<about>"'
