"""Every format, cut and mutated at random, gives data or a message, and nothing else."""

import base64
import gzip
import io
import os
import random
import re
import shutil
import subprocess
import sys
import warnings
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import evoprot

from ..plugins.readers.test_geo import SOFT
from ..plugins.readers.test_mzml import mzml
from ..plugins.readers.test_spectra import flex

INPUTS = Path(__file__).parent / "inputs"
TOKENS = [
    *(bytes([code]) for code in b"\n\r\t ,;|\"'#{}%=:<>!^-.01e\0\xff"),
    *(b"", b"", b"-1", b"NA", b"inf", b"1e999", b"9" * 9, b"9" * 30, "\xb2".encode(), b"class"),
]
TABLE = pd.read_csv(INPUTS / "qc_blank.csv", index_col=0)[:12]
POINTS = np.c_[np.linspace(1000.5, 1020.5, 30), np.arange(30) % 7]


def mutated(data, rng):
    lines, place = data.split(b"\n"), rng.randrange(len(data) + 1)
    one, other = rng.randrange(len(lines)), rng.randrange(len(lines))
    words = list(re.finditer(rb"[\w.]+", data)) or [re.match(b"", data)]
    word, token = rng.choice(words), rng.choice([*TOKENS, rng.choice(words)[0]])
    return rng.choice(
        [
            data[:place],
            data[:place] + token + data[place + rng.randrange(3) :],
            data[:place] + rng.randbytes(1) + data[place + 1 :],
            data[: word.start()] + token + data[word.end() :],
            data[: word.start()] + rng.choice(words)[0] + data[word.end() :],
            data.replace(word[0], token),
            b"\n".join(lines[:one] + lines[one + rng.choice([1, 1, 5, 99]) :]),
            b"\n".join([*lines[:one], lines[other], *lines[one:]]),
            b"\n".join([*lines[:one], lines[one][: place % 30], *lines[one + 1 :]]),
        ]
    )


def damaged(data, rng):
    """An archive is mostly damaged inside, where its checksums do not tell."""
    if data.startswith(b"PK") and rng.random() < 0.8:
        with (
            zipfile.ZipFile(io.BytesIO(data)) as old,
            zipfile.ZipFile(file := io.BytesIO(), "w") as new,
        ):
            names, sizes = zip(
                *((member.filename, member.file_size) for member in old.infolist()), strict=True
            )
            [chosen] = rng.choices(names, sizes)
            for name in names:
                new.writestr(
                    name, mutated(old.read(name), rng) if name == chosen else old.read(name)
                )
        return file.getvalue()
    for _ in range(rng.choice([1, 1, 2, 4])):
        data = mutated(data, rng)
    return data


def write_examples(folder):
    for path in [*INPUTS.glob("*.*"), INPUTS / "tmt/proteinGroups.txt"]:
        shutil.copy(path, folder)
    for name in ("numpress.mzML", "trunc_zlib.mzML", "empty_spot.mzML"):
        shutil.copy(INPUTS / "mzml" / name, folder)
    (folder / "GDS1.soft").write_text(SOFT)
    (folder / "sparse.arff").write_text(
        "@relation r\n@attribute 'a b' numeric\n@attribute c real\n@attribute class {x,'y z'}\n"
        "@data\n{0 1.5, 2 'y z'}\n{1 2} % remark\n{0 3,1 4,2 x},{2}\n"
    )
    counters = "N_unmapped\t1\t1\t1\nN_noFeature\t2\t2\t2\n"
    (folder / "ReadsPerGene.out.tab").write_text(f"{counters}G1\t5\t4\t1\nG2\t70\t60\t10\n")
    TABLE.to_parquet(folder / "table.parquet")
    TABLE.to_csv(folder / "german.csv", sep=";", decimal=",", quoting=2)
    TABLE.T.to_csv(folder / "turned.txt", sep=" ")
    TABLE.reset_index().melt([TABLE.index.name, TABLE.columns[0]]).to_csv(folder / "long.csv")
    (folder / "table.csv.gz").write_bytes(gzip.compress(TABLE.to_csv().encode(), mtime=0))
    arrays = {"X": TABLE.iloc[:, 1:].to_numpy(), "y": np.arange(12) % 2, "mz": np.arange(6) + 0.5}
    np.savez(folder / "arrays.npz", **arrays)
    savemat(folder / "arrays.mat", arrays | {"ids": TABLE.index.to_numpy(object)})
    mzml(folder / "infusion.mzML", [POINTS.T] * 3)
    peaks = base64.b64encode(POINTS.astype(">f4").tobytes()).decode()
    (folder / "spot.mzXML").write_text(
        '<mzXML><msRun><scan num="1" msLevel="1" peaksCount="30" centroided="0">'
        f'<peaks precision="32" byteOrder="network">{peaks}</peaks></scan></msRun></mzXML>'
    )
    for number in range(4):
        flex(folder / f"flex/{number % 2}/p{number}")
        (path := folder / f"spectra/{'ab'[number % 2]}/s{number}.csv").parent.mkdir(
            0o777, True, True
        )
        np.savetxt(path, POINTS, "%g", ",", header="m/z,intensity", comments="")
    shutil.make_archive(folder / "spectra", "zip", folder / "spectra")


def cases(folder):
    """The file to damage, what is then read, and its sample sheet."""
    with_sheet = ("xcms", "mzmine", "feature", "star", "diann", "fragpipe", "olink", "repeated")
    sheet = folder / "sheet.csv"
    found = {
        path.name: (path, path, sheet if path.name.startswith(with_sheet) else None)
        for path in sorted(folder.glob("*.*"))
    }
    found["sheet.csv"] = (sheet, folder / "xcms.tsv", sheet)
    found["maf_sheet.txt"] = (
        folder / "maf_sheet.txt",
        folder / "maf.tsv",
        folder / "maf_sheet.txt",
    )
    found["expression.cls"] = (folder / "expression.cls", folder / "expression.gct", None)
    for path in (*folder.glob("flex/0/p0/*/*/*/*"), folder / "spectra/a/s0.csv"):
        found[path.name] = (path, folder / path.relative_to(folder).parts[0], None)
    return found


def attempt(case, data, **options):
    """The `Dataset` or the `InputError`. Any other exception escapes, as does NumPy's warning."""
    file, path, sheet = case
    sound = file.read_bytes()
    file.write_bytes(data)
    try:
        with warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("error", RuntimeWarning)
            found = evoprot.read(path, samples=sheet, **options)
            assert found.X.size and str(found) and not np.isinf(found.X.to_numpy()).any()
            assert found.X.index.is_unique and found.X.columns.is_unique
            assert found.y is None or found.y.index.equals(found.X.index)
        return found
    except evoprot.InputError as error:
        return error
    finally:
        file.write_bytes(sound)


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    write_examples(folder := tmp_path_factory.mktemp("examples"))
    return cases(folder)


def test_random_damage_gives_data_or_a_message(examples):
    outcomes = set()
    for name, case in examples.items():
        for seed in range(6):
            found = attempt(case, damaged(case[0].read_bytes(), random.Random(f"{name} {seed}")))
            outcomes.add(type(found))
    assert outcomes == {evoprot.Dataset, evoprot.InputError}


@pytest.mark.parametrize(
    ("name", "last"),
    [
        ("expression.gct", rb"(?s).*\t"),  # the last value is gone
        ("xcms.tsv", rb"(?s).*\t"),
        ("mzmine.csv", rb"(?s).*\."),  # its lines end in a comma
        ("sheet.csv", rb"(?s).*,cont"),  # this would be a third class
        ("olink_wide.csv", rb"(?s).*\nS1"),
        ("somascan.adat", rb"(?s).*TABLE_BEGIN\n"),
        ("long.csv", rb"(?s).*\.(?=.*\n.*\n)"),
    ],
)
def test_a_cut_that_leaves_a_trace_is_refused(examples, name, last):
    found = attempt(examples[name], re.match(last, examples[name][0].read_bytes())[0])
    assert re.search(f"{name}.*cut short", str(found))


def test_a_cut_in_the_last_number_shows_among_those_with_fixed_decimals(tmp_path):
    text = "gene,a,b\n" + "\n".join(f"G{row},1.000,{row / 7:.3f}" for row in range(60))
    (path := tmp_path / "table.csv").write_text(text)
    assert evoprot.read(path).X.shape == (2, 60)
    path.write_text(text[:-1])
    with pytest.raises(evoprot.InputError, match=r"line 61.*cut short"):
        evoprot.read(path)


@pytest.mark.parametrize("name", ["expression.gct", "somascan.adat", "GDS1.soft"])
def test_a_stray_separator_shifts_no_values(examples, name):
    data = re.sub(rb"(?s)(.*\t\d+)\.", rb"\1\t", examples[name][0].read_bytes())
    assert "Is a separator in a value?" in str(attempt(examples[name], data))


def test_a_value_left_out_shifts_no_classes(examples):
    case = examples["geo_key_twice_series_matrix.txt"]
    data = re.sub(rb"(characteristics_ch1\t).*?\t", rb"\1", case[0].read_bytes(), count=1)
    assert "11 values for 12 samples" in str(attempt(case, data))


def test_what_would_crash_a_library_is_refused(examples):
    arrays, spectrum = examples["arrays.mat"], examples["numpress.mzML"]
    data = arrays[0].read_bytes()
    assert data[176] == 9  # the type of the first variable's values
    assert "corrupt" in str(attempt(arrays, data[:176] + b"\x63" + data[177:]))
    data = spectrum[0].read_bytes()
    packed = re.search(rb"<binary>(.+?)<", data)[1]
    raw = base64.b64decode(packed)
    is_zlib = raw.startswith(b"x")
    short = (zlib.decompress(raw) if is_zlib else raw)[:20] + b"\0"
    short = base64.b64encode(zlib.compress(short) if is_zlib else short)
    assert "Numpress" in str(attempt(spectrum, data.replace(packed, short)))


def test_one_cut_file_of_counts_among_others_is_refused(examples, tmp_path):
    lines = examples["ReadsPerGene.out.tab"][0].read_text().splitlines(keepends=True)
    for name, count in (("a", 4), ("b", 3)):
        (tmp_path / f"{name}ReadsPerGene.out.tab").write_text("".join(lines[:count]))
    with pytest.raises(evoprot.InputError, match=r"bReads.*lacks 'G2'"):
        evoprot.read(tmp_path)


def test_odd_paths_are_read(tmp_path):
    with zipfile.ZipFile(tmp_path / "study.zip", "w") as archive:
        for name in ("./a/s1.csv", "/b/s2.csv", "b\\s3.csv"):
            archive.writestr(name, "1.5,2\n2.5,3\n")
    assert evoprot.read(tmp_path / "study.zip").y.to_dict() == {"s1": "a", "s2": "b", "s3": "b"}
    if sys.platform == "linux":  # others refuse names that are no UTF-8
        (tmp_path / "study.zip").unlink()
        (tmp_path / os.fsdecode(b"M\xfcller.csv")).write_text("1.5,2\n2.5,3\n")
        assert evoprot.read(tmp_path).X.index.tolist() == [r"M\xfcller"]


def test_plain_files_import_no_library_that_they_do_not_need(examples):
    code = "import evoprot, sys; [evoprot.read(path) for path in sys.argv[1:]]; print(*sys.modules)"
    paths = [examples[name][1] for name in ("s0.csv", "qc_blank.csv", "merged_right.xlsx")]
    modules = subprocess.check_output([sys.executable, "-c", code, *paths], text=True).split()
    assert "python_calamine" in modules
    assert not {"chardet", "clevercsv", "h5py", "psims", "lxml", "scipy.io"} & set(modules)
