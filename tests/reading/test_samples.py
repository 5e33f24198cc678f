import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import evoprot
from evoprot import InputError
from evoprot.cli.run import inspect

pytestmark = pytest.mark.filterwarnings("ignore:Set aside")


def cohort(third="c", spread=0.5, level=1.0, seed=0):
    """Classes a and b, and five samples of a third."""
    spreads, levels = (np.repeat(pair, (20, 5))[:, None] for pair in ((0.5, spread), (1, level)))
    noise = np.random.default_rng(seed).normal(size=(25, 30))
    table = pd.DataFrame(100 * levels * np.exp(noise * spreads)).add_prefix("m")
    table.index = pd.Index([f"s{number}" for number in range(25)], name="sample")
    return table.assign(diagnosis=["a", "b"] * 10 + [third] * 5)


@pytest.mark.parametrize(
    ("table", "pooled"),
    [
        (cohort("Pooled QC"), 5),
        (cohort("Mischprobe", spread=0.05), 5),
        (cohort("", spread=0.05), 5),
        (cohort("Leerwert", level=0.01), 0),
        (cohort("a").assign(SampleType=["sample"] * 20 + ["Buffer"] * 5), 0),
        (cohort("a", spread=0.1).assign(note=[""] * 20 + ["QC"] * 5), 5),
        (cohort("a", spread=0.1).rename(index={f"s{n}": f"run_QC{n}" for n in range(20, 25)}), 5),
    ],
)
def test_controls_are_set_aside_under_any_name(table, pooled):
    data = evoprot.read(table)
    assert data.y.tolist() == ["a", "b"] * 10 and "5 samples" in str(data)
    if pooled:
        np.testing.assert_array_equal(data.qc, table[data.X.columns][20:])
    else:
        assert data.qc is None
    assert len(evoprot.read(table, labelled=False).X) == 25


def test_real_classes_and_lookalikes_stay():
    assert all(len(evoprot.read(cohort(seed=seed)).X) == 25 for seed in range(20))
    assert len(evoprot.read(cohort("standard")).X) == 25
    assert len(evoprot.read(cohort().assign(province=["ON"] * 15 + ["QC"] * 10)).X) == 25
    assert set(evoprot.read(cohort("Blank"), classes=["a", "blank"]).y) == {"a", "Blank"}


def test_zeros_are_a_failure_only_where_they_are_rare():
    table = cohort()
    table.iloc[3, :30], table.iloc[4, :30] = 0, np.nan
    assert set(table.index) - set(evoprot.read(table).X.index) == {"s3", "s4"}
    snps = pd.DataFrame(np.random.default_rng(0).binomial(2, 0.4, (600, 4))).add_prefix("rs")
    assert len(evoprot.read(snps.assign(diagnosis=["a", "b"] * 300)).X) == 600


def test_classes_and_where_choose_the_samples(tmp_path):
    table = cohort().assign(tissue=["serum"] * 8 + ["urine"] * 17, dose=[1.5, 1.5, 2.5, 3, 4] * 5)
    table.to_csv(path := tmp_path / "table.csv")
    data = evoprot.read(path, classes=["a", "C"], where={"tissue": "urine", "dose": [1.5, 4]})
    assert data.X.index.tolist() == ["s10", "s14", "s16", "s20", "s21", "s24"]
    again = evoprot.read(path, **json.loads(json.dumps(data.origin.options)))
    assert again.X.equals(data.X) and "dose" not in data.X
    with pytest.raises(InputError, match=r"'tissue' in where.*'serun'.*'serum'"):
        evoprot.read(path, where={"tissue": "serun"})
    with pytest.raises(InputError, match=r"--classes.*'d'"):
        evoprot.read(path, classes="a,d")
    result = CliRunner().invoke(inspect, [str(path), "--classes", "a,c", "--where", "tissue=urine"])
    assert "a 6, c 5" in result.output
