"""A known matrix in random wrappings is read as that matrix, or raises a question."""

import csv
import warnings

import numpy as np
import pandas as pd

import evoprot

SAMPLES = ["S{:02}", "pt-{}", "GSM88{:03}", "run_{}.raw", "K{}", "2024_{}_b"]
FEATURES = ["GENE{}", "M{}", "P0{}271", "acid {}x", "hsa-miR-{}"]
TITLES = [["Results of study 7"], ["Exported", "2024-05-01"], ["# version 2.1"], [], ["Plates", 3]]
FOOTERS = [[[], ["All values in mg/L"]], [["# end"]], [[], ["Checked by", "AB"]]]


def of_features(rng, X):
    """Lines that describe the features, under names that are known and that are not."""
    count = X.shape[1]
    return {
        "m/z": rng.uniform(100, 900, count).round(4),
        "RT [min]": rng.uniform(1, 20, count).round(2),
        "Formula": [f"C{n}H{2 * n}" for n in range(3, count + 3)],
        "Unit": ["mg/L"] * count,
        "Family": rng.choice(["lipid", "sugar"], count),
        "LOD": (X.min(axis=0) / 5).round(3),
        "Mean": X.mean(axis=0).round(3),
        "adj.P.Val": rng.random(count).round(4),
        "Hits": rng.integers(1, 9, count),
        "Guete": rng.random(count).round(2),
        "Masse": rng.uniform(100, 900, count).round(2),
    }


def of_samples(rng, count):
    return {
        "Site": rng.choice(["north", "south"], count),
        "Age": rng.integers(30, 80, count),
        "Injection order": rng.permutation(count) + 1,
        "Sample volume": [10] * count,
        "Dilution factor": rng.choice([2, 5, 10], count),
    }


def some(rng, lines, most):
    titles = rng.permutation(list(lines))[: rng.integers(most + 1)]
    return [(title, list(lines[title])) for title in titles]


def wrapped(seed):
    """Return the rows of a file, and the samples x features that it holds."""
    rng = np.random.default_rng(seed)
    height, width = rng.integers(8, 25), rng.integers(6, 30)
    X = rng.lognormal(rng.normal(4, rng.choice([0, 1.5]), width), 0.4, (height, width)).round(3)
    X = np.log2(X + 1).round(3) if rng.random() < 0.3 else X
    ids = list(map(str(rng.choice(SAMPLES)).format, range(1, height + 1)))
    features = list(map(str(rng.choice(FEATURES)).format, range(1, width + 1)))
    classes = [("Group", ["case", "control"] * height)]
    about = [classes + some(rng, of_samples(rng, height), 3), some(rng, of_features(rng, X), 4)]
    names, corners, values = [ids, features], ["Sample", "Compound"], X
    if rng.random() < 0.5:
        about, names, corners, values = about[::-1], names[::-1], corners[::-1], X.T
    n_left = rng.integers(len(about[0]) + 1)
    left, right = about[0][:n_left], about[0][n_left:]

    def line(first, before, cells, after):
        return [first, *before, *cells[: values.shape[1]], *after]

    corner = rng.choice([corners[0], "", "ID"])
    head = [line(corner, [title for title, _ in left], names[1], [title for title, _ in right])]
    foot = []
    for title, cells in about[1]:
        row = line(title, [""] * len(left), cells, [""] * len(right))
        place = rng.integers(3)
        (foot if place == 2 else head).insert(len(head) if place else 0, row)
    body = [
        line(name, [c[row] for _, c in left], list(values[row]), [c[row] for _, c in right])
        for row, name in enumerate(names[0])
    ]
    titles = [TITLES[place] for place in rng.permutation(len(TITLES))[: rng.integers(3)]]
    footer = FOOTERS[rng.integers(3)] if rng.random() < 0.5 else []
    return [*titles, *head, *body, *foot, *footer], pd.DataFrame(X, ids, features)


def outcome(path, seed):
    rows, X = wrapped(seed)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    try:
        with warnings.catch_warnings(action="ignore"):
            data = evoprot.read(path)
    except evoprot.InputError as error:
        return "question" if "= (--" in str(error) else f"refused: {error}"
    if "Doubt" in data.notes:
        return "question"
    is_right = (list(data.X.index), list(data.X)) == (list(X.index), list(X))
    return "right" if is_right and np.array_equal(data.X, X) else f"misread:\n{data}"


def test_a_wrapped_matrix_is_read_rightly_or_asked_about(tmp_path):
    found = {seed: outcome(tmp_path / "table.csv", seed) for seed in range(150)}
    assert {seed: text for seed, text in found.items() if text not in ("right", "question")} == {}
    assert list(found.values()).count("right") >= 120
