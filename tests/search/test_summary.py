import pandas as pd

import evoprot


def test_a_fitted_search_prints_its_panel_and_no_score(planted):
    X, y = planted
    X = pd.DataFrame(X).add_prefix("P").rename(columns={"P3": "<b>\x1b[2J"})
    search = evoprot.PanelSearch(max_features=2, population_size=30)
    assert str(search) == repr(search)
    assert "PanelSearch(" in search._repr_mimebundle_()["text/plain"]

    search.fit(X, y)
    assert repr(search) == "PanelSearch(max_features=2, population_size=30)"
    text, html = str(search), search._repr_mimebundle_()["text/html"]
    assert text.startswith("A panel of 2 among 30 features, for 1 versus 0:")
    assert "P17" in text
    assert r"<b>\x1b[2J" in text
    assert r"&lt;b&gt;\x1b[2J" in html
    assert f"{search.search_score_:.2f}" not in text.splitlines()[-2]
    assert "evoprot.assess" in text


def test_a_large_panel_is_cut_short(planted):
    search = evoprot.PanelSearch(min_features=30, max_features=30, population_size=4).fit(*planted)
    assert len(str(search).splitlines()) == 24
    assert "shortened; markers_ has all" in str(search)
