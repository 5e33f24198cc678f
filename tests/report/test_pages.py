import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from html import unescape

import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import evoprot
from evoprot.evaluation.analysis_result import Analysis
from evoprot.report.methods import methods
from tests.outcomes.cohorts import SEARCHES, cohort, search

# Put at the end of a copy of the page, where it notes what the browser made of it.
PROBE = """<script>
const right = (one) => one.getBoundingClientRect().right;
document.body.textContent = JSON.stringify({
  title: document.title,
  overflow: document.documentElement.scrollWidth - innerWidth,
  wide: [...document.querySelectorAll("td, text")].filter(one => right(one) > innerWidth).length,
  heights: [...document.querySelectorAll("svg")].map(one => one.getBBox().height),
  fetched: performance.getEntriesByType("resource").length,
});
</script>"""


@pytest.fixture(scope="module")
def pages(spectra, proteins, study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    evoprot.write_report(folder / "spectra", *spectra)
    evoprot.write_report(folder / "proteins", *proteins)
    evoprot.write_study_report(folder / "study", study)
    return {path.name: path.read_text("utf-8") for path in folder.iterdir()}


def test_a_report_leads_with_the_held_out_estimate(pages, spectra):
    page, result = pages["spectra"], spectra[2]
    estimate, low, high = result.summary.loc["balanced_accuracy"]
    lead = unescape(page[: page.index("<h2>The markers")])
    assert re.search(r'class="big">([\d.%]+)', lead)[1] == f"{estimate:.1%}"
    assert f"{low:.1%} to {high:.1%}" in lead
    assert all(f">{name}<" in lead for name in result.baselines.index)
    assert all(f">{mz:.7g}<" in lead for mz in spectra[0][-1].markers_["mz"])
    titles = ["Mean spectra", "ROC curve", "Confusion matrix", "Error against panel size"]
    for title in [*titles, "Selection frequency", "Convergence", "Clusters"]:
        assert f"<h3>{title}</h3>" in page
    assert len(page) < 300_000


def test_the_methods_say_what_ran(pages, spectra):
    text = " ".join(unescape(pages["spectra"]).split("<h2>Methods")[1].split())
    search = spectra[0][-1]
    facts = ["20 case and 20 control", "seed 11", "2 to 4 markers", "radius = 0.25", "m/z 2,00"]
    facts += [") or generations (limit = 5)", "3 stratified folds", "2 permutations"]
    for fact in [*facts, f"{search.n_evaluations_} evaluations", "the best that one search"]:
        assert fact in text
    assert "its smallest class had 20 subjects" in text
    assert not re.search("negative control|model.json|assay.csv", text)


@pytest.mark.parametrize("kind", SEARCHES)
def test_a_page_of_numbers_or_survival_speaks_of_no_classes(kind, tmp_path):
    X, y = cohort(kind)
    analysis = evoprot.analyse(evoprot.Dataset(X, y), search(kind), cv=2, repeats=1)
    evoprot.write_results(tmp_path, analysis)
    evoprot.write_validation_report(
        tmp_path / "new.html", evoprot.validate(analysis.model, *cohort(kind, seed=1))
    )
    page, new = ((tmp_path / name).read_text("utf-8") for name in ("report.html", "new.html"))
    assert not re.search(r"\bclass(es)?\b(?!=)", page + new)
    makeup = f"{y['event'].sum()} events" if kind == "survival" else f"outcomes from {y.min():g}"
    assert f"90 samples (with {makeup}" in page
    assert "The full model is in model.json" in page


def test_pages_do_without_matplotlib():
    code = "import sys, evoprot.report.run, evoprot.report.study, evoprot.report.validation\n"
    subprocess.run(
        [sys.executable, "-c", code + "assert 'matplotlib' not in sys.modules"], check=True
    )


STEPS = ["MzRange", "Smooth", "RemoveBaseline", "PpmBins", "Normalise", "DetectPeaks"]


def test_the_methods_describe_every_step_of_preparation(spectra):
    _, data, result = spectra
    steps = [getattr(evoprot, name)() for name in STEPS]
    model = make_pipeline(*steps, evoprot.PanelSearch(population_size=4)).fit(data.X, data.y)
    text = methods(Analysis(model, data, result, []))[0]
    assert text.count("; ") == len(STEPS) - 1
    assert not any(f"{name}(" in text for name in STEPS)


@pytest.mark.parametrize("name", ["proteins", "study"])
def test_names_stay_text_and_nothing_is_fetched(pages, name):
    page = pages[name]
    assert "&lt;script&gt;document.title" in page
    assert not re.search(r'<script|<link|<img|\x07|https?:|href="[^#]|url\([^#]', page)


def test_a_study_shows_its_failures_and_each_data_set(pages):
    page = unescape(pages["study"])
    assert "6 of 6 trials of 'broken'" in page
    assert page.count("<h3>By evaluations</h3>") == 4  # two data sets by two fitnesses
    assert "across the data sets" in page


def test_stand_ins_are_listed_beside_their_marker(proteins, tmp_path):
    _, data, result = proteins
    data = replace(data, X=data.X.set_axis(["A", "B", "C"], axis=1))
    search = evoprot.PanelSearch(include="B", max_features=1, population_size=4).fit(data.X, data.y)
    search.stand_ins_ = [[(2, 0.01), (0, 0.02)]]
    evoprot.write_report(tmp_path / "report.html", search, data, result)
    assert re.search(r"<td>B</td>\s*<td>C, A</td>", (tmp_path / "report.html").read_text("utf-8"))


def test_without_offers_the_stand_ins_are_what_the_folds_chose(planted, tmp_path):
    X, y = planted
    X = pd.DataFrame({"A": X[:, 3], "twin": X[:, 3] + X[:, 0] / 10, "noise": X[:, 1]})
    search = evoprot.PanelSearch(min_features=3, population_size=4)
    result = evoprot.assess(search, X, y, cv=2)
    search = search.fit(X, y).with_panel(["A"], X, y)
    evoprot.write_report(tmp_path / "page", search, evoprot.Dataset(X, pd.Series(y)), result)
    assert re.search(r"<td>A</td>\s*<td>twin</td>", (tmp_path / "page").read_text("utf-8"))


def test_a_report_refuses_the_assessment_of_other_data(spectra, tmp_path):
    model, _, result = spectra
    with pytest.raises(evoprot.InputError, match="assessment is of 40 samples"):
        evoprot.write_report(tmp_path / "report.html", model, evoprot.simulate(20, 1000), result)


def test_a_browser_draws_the_report_within_its_window(pages, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no Chromium on PATH")
    # The page forbids scripts. Without that rule, one that hid in a name would run.
    page = re.sub("<meta http-equiv.*", "", pages["proteins"])
    (tmp_path / "report.html").write_text(page + PROBE, "utf-8")
    flags = ["headless", "no-first-run", "dump-dom", "window-size=1000,800"]
    flags += [f"disable-{one}" for one in ("gpu", "quic", "sync", "component-update")]
    flags += ["disable-background-networking", f"user-data-dir={tmp_path / 'profile'}"]
    flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *(f"--{flag}" for flag in flags), (tmp_path / "report.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    seen = json.loads(re.search(r"<body>(\{.*\})", dom)[1])
    assert seen["title"] == "A panel of 3 markers for 4 classes"
    assert seen["overflow"] <= 0
    assert (seen["wide"], seen["fetched"]) == (0, 0)
    assert len(seen["heights"]) == page.count("<svg") > 5
    assert min(seen["heights"]) > 40
