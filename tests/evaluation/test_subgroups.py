import numpy as np
import pandas as pd
import pytest

import evoprot
from evoprot.charts import paper
from evoprot.cli import terminal
from evoprot.report.validation import effect_table
from tests.cohorts import SEARCHES, known_truth, search_for


def staged(count, seed, of_controls=np.nan):
    X, y = known_truth("two classes", count, seed)
    rng = np.random.default_rng(seed)
    stage = np.select([X["P0"] > 150, X["P0"] > 40], ["III", "II"], "I").astype(object)
    stage[y == "control"] = of_controls
    known = {
        "stage": stage,
        "sex": rng.choice(["f", "m"], count),
        "age": rng.integers(20, 80, count),
    }
    return evoprot.Dataset(X, y, annotations=pd.DataFrame(known, X.index).assign(id=X.index))


@pytest.mark.parametrize("of_controls", [np.nan, "", "None", "control", 0])
def test_what_only_cases_have_gives_sensitivities_and_is_no_confounder(of_controls):
    data = staged(200, 0, of_controls)
    result = evoprot.assess(search_for("two classes"), data, cv=2, subgroups="stage")
    table = result.by_subgroup.loc["stage"]
    assert table.index.tolist() == [(stage, "sensitivity") for stage in ("I", "II", "III")]
    is_right = result.predictions.set_index("sample")["predicted"] == "case"
    shares = is_right.groupby(data.annotations["stage"].astype(str)).mean()
    assert table["estimate"].tolist() == pytest.approx(shares[["I", "II", "III"]].tolist())
    assert table["too_small"].tolist() == [False, False, True]
    assert "III: sensitivity" in str(result) and "too small to tell" in str(result)
    assert result.adjusted.empty and not evoprot.audit(data)


def test_a_plate_that_holds_all_controls_is_still_a_confounder():
    data = staged(100, 0, 0)
    data.annotations = data.annotations.assign(plate=(data.y == "case") * (1 + np.arange(100) % 2))
    assert "'plate' goes with the outcome" in str(evoprot.audit(data))


@pytest.mark.parametrize("kind", SEARCHES)
def test_a_group_is_judged_as_a_cohort_of_its_own(kind):
    model, (X, y) = search_for(kind).fit(*known_truth(kind, 80, 0)), known_truth(kind, 120, 1)
    site = pd.Series(["site 10"] * 59 + ["site 2"] * 60 + ["alone"], X.index, name="site")
    table = evoprot.validate(model, X, y, subgroups=site[::-1]).by_subgroup.loc["site"]
    assert table.index.unique("group").tolist() == ["alone", "site 2", "site 10"]
    own = evoprot.validate(model, X[:59], y[:59]).summary.loc[table.loc["site 10"].index]
    assert table.loc["site 10", own.columns].to_numpy() == pytest.approx(own.to_numpy())
    assert table.loc["alone", "too_small"].all()
    assert "site alone: " in str(evoprot.validate(model, X, y, subgroups=site))


def test_long_names_stay_apart_in_figures_and_in_the_terminal(capsys):
    long = "Pregnancy-associated plasma protein, isoform {} (picograms per ml)".format
    X, y = known_truth("two classes", 200, 0)
    model = search_for("two classes").set_params(include=[long(n) for n in (0, 10, 20)])
    X.columns = [long(10 * n) for n in range(X.shape[1])]
    site = pd.Series([long(n % 3 + 7) for n in range(99)] + ["elsewhere"], name="site")
    result = evoprot.validate(model.fit(X[:100], y[:100]), X[100:], y[100:], subgroups=site)
    for chart, numbers in (paper.effects, (0, 10, 20)), (paper.subgroups, (7, 8, 9)):
        assert all(f"…{n} (pico" in str(chart(result).y.names) for n in numbers)
    terminal.narrow_table(effect_table(result))
    assert capsys.readouterr().out.count("…10 (pico") == 1


def test_a_run_shows_the_usual_subgroups_and_opens_with_its_question(tmp_path):
    search = evoprot.PanelSearch(max_features=3, threshold={"specificity": 0.8})
    analysis = evoprot.analyse(staged(150, 1), search, cv=2, repeats=1, baselines=["lasso"])
    result = analysis.assessment
    assert result.by_subgroup.index.unique("annotation").tolist() == ["stage", "sex", "age"]
    assert len(result.by_subgroup.loc["age"].index.unique("group")) == 3
    sensitivity = result.summary.loc["sensitivity", "estimate"]
    assert f"at a locked specificity of 80% was {sensitivity:.1%}" in analysis.answer[:130]
    assert analysis.against_baselines.startswith("The AUC was")

    plain = evoprot.PanelSearch(max_features=3, model="plain")
    assert analysis.formula == plain.fit(analysis.data.X, analysis.data.y).formula_
    direct = evoprot.assess(plain, analysis.data, cv=2).summary["estimate"]
    assert result.plain_cost["plain"].tolist() == pytest.approx(
        direct[["balanced_accuracy", "auc"]]
    )

    evoprot.write_results(tmp_path, analysis)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert f'<p class="big">{sensitivity:.1%}' in page
    assert page.rindex("<h2>") == page.index("<h2>The TRIPOD+AI") > page.index("<h2>By subgroup")
    assert len(pd.read_csv(tmp_path / "subgroups.csv")) == len(result.by_subgroup)


@pytest.mark.parametrize(
    ("subgroups", "cause"),
    [
        ("stag", "Did you mean 'stage'"),
        ("id", "too many for subgroups"),
        (np.zeros(5), "subgroups has 5"),
        (pd.Series(["a"], ["s0-1"]), "none for 's0-0'"),
    ],
)
def test_wrong_subgroups_are_refused(subgroups, cause):
    with pytest.raises(evoprot.InputError, match=cause):
        evoprot.assess(evoprot.PanelSearch(), staged(60, 0), subgroups=subgroups)
