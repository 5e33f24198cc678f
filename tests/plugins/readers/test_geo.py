import gzip
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evoprot
from evoprot import InputError


def subset(kind, description, samples):
    return (
        f"^SUBSET = x\n!subset_description = {description}\n"
        f"!subset_sample_id = {samples}\n!subset_type = {kind}\n"
    )


SOFT = (
    "^DATABASE = Geo\n"
    + subset("disease state", "tumour", "GSM3,GSM1")
    + subset("disease state", "normal", "GSM2")
    + subset("individual", "001", "GSM1,GSM2")
    + subset("individual", "1", "GSM3")
    + "!dataset_table_begin\nID_REF\tIDENTIFIER\tGSM1\tGSM2\tGSM3\n"
    + "1_at\tAPOE\t1.5\tnull\t3\n2_at\tAPOE\t4\t5\t6\n!dataset_table_end\n"
)


def assert_soft(data):
    assert data.y.to_dict() == {"GSM1": "tumour", "GSM2": "normal", "GSM3": "tumour"}
    assert data.groups.tolist() == ["001", "001", "1"]
    assert data.feature_annotations["gene"].to_dict() == {"1_at": "APOE", "2_at": "APOE"}
    np.testing.assert_array_equal(data.X, [[1.5, 4], [np.nan, 5], [3, 6]])


@given(st.integers(1, len(SOFT) - 2))
def test_a_data_set_cut_anywhere_is_refused(tmp_path_factory, length):
    (path := tmp_path_factory.getbasetemp() / "GDS1.soft").write_text(SOFT[:length])
    with pytest.raises(InputError, match=r"GDS1\.soft.*cut short"):
        evoprot.read(path)


def test_a_faulty_value_is_named_with_its_line(tmp_path):
    (path := tmp_path / "GDS1.soft").write_text(SOFT.replace("\t5\t", "\tfive\t"))
    with pytest.raises(InputError, match="line 21: 'five'"):
        evoprot.read(path)


@given(
    st.lists(
        st.tuples(st.sampled_from(["ill", "well: very"]), st.booleans(), st.floats(-99, 99)),
        min_size=1,
        max_size=6,
    )
)
def test_characteristics_are_matched_by_key_and_not_by_line(tmp_path_factory, samples):
    def line(start, cells):
        return "\t".join([start, *(f'"{cell}"' for cell in cells)]) + "\n"

    ids = [f"GSM{number}" for number in range(len(samples))]
    pairs = [[f"state: {state}", "sex: f"][:: 1 if flip else -1] for state, flip, _ in samples]
    (path := tmp_path_factory.getbasetemp() / "GSE1_series_matrix.txt").write_text(
        line("!Series_title", ["t"])
        + line("!Sample_geo_accession", ids)
        + "".join(line("!Sample_characteristics_ch1", cells) for cells in zip(*pairs, strict=True))
        + "!series_matrix_table_begin\n"
        + line('"ID_REF"', ids)
        + line("7892501", [value for *_, value in samples])
        + "!series_matrix_table_end\n"
    )
    data = evoprot.read(path, label="state")
    assert list(zip(data.y, data.X["7892501"], strict=True)) == [sample[::2] for sample in samples]


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The path of GDS4100 on a server of our own."""
    file = tmp_path / "site/datasets/GDS4nnn/GDS4100/soft/GDS4100.soft.gz"
    file.parent.mkdir(parents=True)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        monkeypatch.setenv("EVOPROT_GEO_SERVER", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("EVOPROT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield file
        server.shutdown()


def test_an_accession_is_downloaded_once(served):
    served.write_bytes(gzip.compress(SOFT.encode()))
    assert_soft(evoprot.read("GDS4100"))
    served.unlink()
    assert_soft(evoprot.read("gds4100"))


@pytest.mark.parametrize(
    "content", [None, b"<html>Log in</html>", gzip.compress(SOFT.encode())[:-9]]
)
def test_a_failed_download_leaves_nothing_in_the_cache(served, tmp_path, content):
    if content:
        served.write_bytes(content)
    with pytest.raises(InputError, match=r"GDS4100 could not be fetched from http://127\.0\.0\.1"):
        evoprot.read("GDS4100")
    assert not list((tmp_path / "cache/geo").iterdir())


def test_the_reference_channel_does_not_replace_the_samples_characteristics(tmp_path):
    lines = [
        "!Series_title two colours",
        "!Sample_geo_accession GSM1 GSM2 GSM3 GSM4",
        "!Sample_characteristics_ch1 tissue:tumour tissue:liver tissue:tumour tissue:liver",
        "!Sample_characteristics_ch2 tissue:pool tissue:pool tissue:pool tissue:pool",
        "!series_matrix_table_begin",
        "ID_REF GSM1 GSM2 GSM3 GSM4",
        "p1 1.5 2.5 3.5 4.5",
        "!series_matrix_table_end",
    ]
    (tmp_path / "matrix.txt").write_text("\n".join(lines).replace(" ", "\t"))
    assert evoprot.read(tmp_path / "matrix.txt").y.tolist() == ["tumour", "liver"] * 2


def test_a_series_platforms_are_listed_and_one_can_be_named(served, tmp_path):
    (folder := tmp_path / "site/series/GSEnnn/GSE781/matrix").mkdir(parents=True)
    for platform in ("GPL96", "GPL97"):
        (folder / f"GSE781-{platform}_series_matrix.txt.gz").write_bytes(
            gzip.compress(SOFT.encode())
        )
    with pytest.raises(InputError, match="platforms: GSE781-GPL96, GSE781-GPL97"):
        evoprot.read("GSE781")
    assert_soft(evoprot.read("GSE781-GPL96"))


@pytest.mark.parametrize("refusals", [2, 9])
def test_a_busy_server_is_asked_again_but_not_for_ever(served, monkeypatch, refusals):
    served.write_bytes(gzip.compress(SOFT.encode()))
    serve, asked = SimpleHTTPRequestHandler.do_GET, []

    def busy(handler):
        asked.append(handler.path)
        if len(asked) > refusals:
            return serve(handler)
        handler.send_response(503)
        handler.send_header("Retry-After", "0")
        return handler.end_headers()

    monkeypatch.setattr(SimpleHTTPRequestHandler, "do_GET", busy)
    if refusals == 2:
        assert_soft(evoprot.read("GDS4100"))
    else:
        with pytest.raises(InputError, match="503"):
            evoprot.read("GDS4100")
    assert len(asked) == min(refusals + 1, 4)
