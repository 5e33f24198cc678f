"""A file that was edited or damaged is refused with a message, or else still works."""

import base64
import copy
import json
import random
import shutil
import tracemalloc
import zlib
from contextlib import suppress

import numpy as np
import pytest

import evoprot
from evoprot.formats.documents import checksum
from evoprot.search.pipelines import steps_of
from tests.formats.test_version_1 import FOLDER, X, Y, search
from tests.toys import Watcher, interrupt_after

JUNK = [None, -1, 0, 10**9, 1e300, float("nan"), "text", "", [], [[]], {}, True, [1, 2]]


def places(data, above=()):
    """The path to each value, but only to the first two of a list."""
    items = (
        data.items()
        if isinstance(data, dict)
        else enumerate(data[:2])
        if isinstance(data, list)
        else ()
    )
    for key, value in items:
        yield (*above, key)
        yield from places(value, (*above, key))


def edited(data, place, value):
    part = data = copy.deepcopy(data)
    for key in place[:-1]:
        part = part[key]
    if value is ...:
        del part[place[-1]]
    else:
        part[place[-1]] = value
    return data


def damaged_copies(source, path, count):
    data, rng = json.loads(source.read_text()), random.Random(0)
    data.pop("crc32", None)  # or it would refuse them all
    edits = [(place, value) for place in places(data) for value in [..., *JUNK]]
    for place, value in rng.sample(edits, min(count, len(edits))):
        path.write_text(json.dumps(edited(data, place, value)))
        yield place, value


@pytest.mark.parametrize("version", [1, "today"])
@pytest.mark.parametrize("fitness", ["linear", "leader_clustering", "mlp", "knn"])
def test_a_damaged_model(fitness, version, tmp_path):
    source, path = FOLDER / f"{fitness}.json", tmp_path / "damaged.json"
    if version != 1:
        evoprot.save(evoprot.load(source), source := tmp_path / "model.json")
    for edit in damaged_copies(source, path, 250):
        with suppress(evoprot.EvoprotError):
            model = evoprot.load(path)
            assert np.isfinite(model.predict_proba(X)).all(), edit
            assert str(steps_of(model)[-1])


def test_a_damaged_checkpoint(tmp_path):
    path = tmp_path / "damaged.json"
    for edit in damaged_copies(FOLDER / "checkpoint.json", path, 300):
        with suppress(evoprot.EvoprotError):
            assert len(search().fit(X, Y, checkpoint=path).markers_), edit


def test_a_damaged_record(tmp_path):
    path = tmp_path / "damaged.json"
    for edit in damaged_copies(FOLDER / "run.json", path, 300):
        with suppress(evoprot.EvoprotError):
            record = evoprot.RunRecord.read(path)
            record.check_data(X, Y)
            assert record.search().settings() and record.changed_versions() is not None, edit


@pytest.mark.filterwarnings("ignore:The search was interrupted")
@pytest.mark.parametrize("kind", ["model", "checkpoint"])
def test_a_changed_byte_or_a_cut_never_changes_a_result(kind, tmp_path):
    path, rng = tmp_path / "file.json", random.Random(0)
    if kind == "model":
        evoprot.save(search().fit(X, Y), path)
    else:
        search().fit(X, Y, checkpoint=path, observers=[interrupt_after(1)])

    def result():
        model = evoprot.load(path) if kind == "model" else search().fit(X, Y, checkpoint=path)
        return model.predict_proba(X).tolist(), model.logbook_.select("mean")

    whole, expected = path.read_bytes(), result()
    path.write_text(json.dumps(json.loads(whole), indent=2), newline="\r\n")  # as editors save it
    assert result() == expected
    for at in rng.sample(range(len(whole)), 150):
        flipped = bytes([whole[at] ^ 1 << rng.randrange(4)])
        path.write_bytes(whole[:at] + (flipped + whole[at + 1 :] if at % 5 else b""))
        with suppress(evoprot.InputError):
            assert result() == expected, at


def bomb(megabytes):
    text = base64.b64encode(zlib.compress(bytes(megabytes << 20))).decode()
    return {"$packed": text, "dtype": "<f8", "shape": [megabytes << 17]}


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (("model", "name"), "os.system", "Unknown model"),
        (("model", "state", "weights", "$array", 0), float("nan"), "weights must be finite"),
        (("model", "state", "weights", "shape"), [2, 3], "weights must be markers x scores"),
        (("model", "state", "fills"), bomb(100), "beyond the limit"),
        (("model", "state", "fills"), bomb(100) | {"shape": [3]}, "damaged"),
        (("classes", "dtype"), "<U99999999", "no array has the type"),
        (("panel", "$array", 0), 999, "distinct columns"),
        (("pipeline", "steps", 1, "params", "half_window"), 10**9, "half_window"),
        (("version",), 99, "Upgrade evoprot"),
    ],
)
def test_the_damage_is_named_before_it_costs_memory(place, value, message, tmp_path):
    evoprot.load(path := shutil.copy(FOLDER / "linear.json", tmp_path / "model.json"))
    path.write_text(json.dumps(edited(json.loads(path.read_text()), place, value)))
    tracemalloc.start()
    try:
        with pytest.raises(evoprot.InputError, match=message):
            evoprot.load(path)
        assert tracemalloc.get_traced_memory()[1] < 10 << 20
    finally:
        tracemalloc.stop()


PIPELINE = '{ class = "sklearn.pipeline.Pipeline", steps = [["a", { class = "sklearn.svm.SVC" }]] }'
CACHED = PIPELINE.replace("steps", 'memory = "cache", steps')


@pytest.mark.parametrize(
    "text",
    [
        f"variants.a = {CACHED}",
        f'search.fitness = {{ name = "estimator", estimator = {CACHED} }}\ngrid.max_features = [2]',
        f'search.fitness = {{ name = "estimator", estimator = {PIPELINE}, '
        'estimator__memory = "c" }',
        f'search.fitness = {{ name = "estimator", estimator = {PIPELINE} }}\n'
        'grid.fitness.estimator.memory = ["cache"]',
        f'search.fitness = {{ name = "estimator", estimator = {PIPELINE} }}\n'
        'variants.a.fitness.estimator.memory = "cache"',
        'variants.a = { class = "sklearn.model_selection.GridSearchCV", '
        f'estimator = {PIPELINE}, param_grid = {{ memory = ["cache"] }} }}',
        'variants.a = { class = "sklearn.cluster.FeatureAgglomeration", memory = "cache" }',
    ],
)
def test_no_file_can_name_a_folder_to_unpickle_from(text, tmp_path):
    (path := tmp_path / "study.toml").write_text(text)
    with pytest.raises(evoprot.InputError, match="would run code"):
        evoprot.read_study(path, data=evoprot.simulate(6, 10))


def test_what_a_killed_writer_left_goes_with_the_next_write(tmp_path):
    (tmp_path / f".search.toml.{'a' * 32}.partial").write_text("half")
    (mine := tmp_path / ".search.toml.mine.partial").write_text("the user's")
    evoprot.save_config(search(), tmp_path / "search.toml")
    assert set(tmp_path.iterdir()) == {mine, tmp_path / "search.toml"}


def test_a_link_stays_a_link_and_a_private_file_private(tmp_path):
    (file := tmp_path / "search.toml").touch(0o600)
    (link := tmp_path / "link.toml").symlink_to(file)
    evoprot.save_config(search(), link)
    assert link.is_symlink() and file.stat().st_size
    assert file.stat().st_mode & 0o777 == 0o600


def test_a_run_does_not_write_over_the_checkpoint_of_one_that_began_later(tmp_path):
    path, other = tmp_path / "shared.json", search().set_params(random_state=5)
    other.fit(X, Y, checkpoint=tmp_path / "other.json")
    theirs = (tmp_path / "other.json").read_bytes()
    with pytest.raises(evoprot.InputError, match="of another run"):
        search().fit(X, Y, checkpoint=path, observers=[Watcher(lambda _: path.write_bytes(theirs))])
    assert path.read_bytes() == theirs


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (("covariates",), {}),
        (("outcome", "state", "cutoff"), {}),
        (("outcome", "state", "cutoff", "wanted"), None),
        (("outcome", "state", "cutoff", "aim"), "text"),
        (("profile", "is_positive", "$array", 1), "<f8"),
    ],
)
def test_an_edit_with_a_new_checksum_is_refused_on_loading(place, value, tmp_path):
    data = json.loads((FOLDER.parent / "3" / "locked.json").read_text())
    del data["crc32"]
    data = edited(data, ("predictor", *place), value)
    (path := tmp_path / "model.json").write_text(json.dumps(data | {"crc32": checksum(data)}))
    with pytest.raises(evoprot.InputError, match="is damaged"):
        evoprot.load(path)
