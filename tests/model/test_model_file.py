"""Saving is all or nothing, and loading gives a working model or a clear error."""

import functools
import io
import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import tocsin
from tocsin import TocsinError
from tocsin.detectors import KNN, LOF, Hotelling, IsolationForest, OneClassSVM
from tocsin.ensembles import Ensemble, FeatureBagging, RotatedBagging
from tocsin.model.persistence import _archive

_rng = np.random.default_rng(0)
TABLE = pd.DataFrame(_rng.normal(size=(80, 2)), columns=["a", "b"]).assign(
    kind=_rng.choice(["x", "y"], 80)
)
PROBES = pd.DataFrame({"a": [0, 9, np.nan] * 10, "b": 1, "kind": ["x", "z", "y"] * 10})
ODD_VALUES = [
    None, True, -1, 0, 1, 7, 2**31, 2**70, 0.5, -1e300, "", "knn", "os.system", [], [0], {},
    {"$float": "nan"}, {"$array": 0}, {"$array": 999}, {"$dict": {}}, {"$tuple": []},
    {"$part": "os.system", "fields": {}},
]  # fmt: skip


@functools.cache
def model_of(kind):
    if kind == "series":
        wave = np.sin(np.arange(240)[:, None] / 3.183 + [0, 1]) + _rng.normal(0, 0.1, (240, 2))
        return tocsin.fit(pd.DataFrame(wave, columns=["a", "b"]), time=True)
    members = [
        RotatedBagging(KNN(), n_estimators=1, normaliser="probability"),
        FeatureBagging(LOF(), n_estimators=1, combiner="mean_rank"),
        Hotelling(),
        IsolationForest(2),
        OneClassSVM(),
    ]
    return tocsin.fit(TABLE, detector=Ensemble(members, combiner="aom"))


@pytest.fixture
def path(tmp_path):
    model_of("table").save(tmp_path / "line.tocsin")
    return tmp_path / "line.tocsin"


def unpacked(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(path, entries):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)


def rewrite(path, **changes):
    entries = unpacked(path)
    manifest = json.loads(entries["tocsin.json"]) | changes
    repack(path, entries | {"tocsin.json": json.dumps(manifest)})


def as_npy(array):
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()


def test_a_file_holds_json_and_plain_arrays_and_no_class_path(path):
    entries = unpacked(path)
    manifest = entries.pop("tocsin.json").decode()
    assert json.loads(manifest)["format"] == 2
    assert "tocsin." not in manifest and "sklearn" not in manifest
    for content in entries.values():
        assert np.load(io.BytesIO(content), allow_pickle=False).dtype.kind in "biuf"


def test_a_loaded_model_can_be_saved_again(path):
    before = path.read_bytes()
    tocsin.load(path).save(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(path, monkeypatch, failure):
    def fail(*_, **__):
        raise failure

    before = path.read_bytes()
    monkeypatch.setattr(np, "save", fail)
    with pytest.raises((TocsinError, type(failure))):
        model_of("table").save(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_a_missing_file_or_folder_is_named(tmp_path):
    with pytest.raises(TocsinError, match=r"absent.*No such file"):
        tocsin.load(tmp_path / "absent")
    with pytest.raises(TocsinError, match="absent"):
        model_of("table").save(tmp_path / "absent" / "line.tocsin")


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_truncated_file(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(TocsinError, match=r"line\.tocsin.*truncated"):
        tocsin.load(path)


def test_a_foreign_file(path):
    for content in (b"a,b\n1,2\n", pickle.dumps(KNN())):
        path.write_bytes(content)
        with pytest.raises(TocsinError, match="not a Tocsin model"):
            tocsin.load(path)
    repack(path, {"workbook.xml": "<a/>"})
    with pytest.raises(TocsinError, match="not a Tocsin model"):
        tocsin.load(path)
    model_of("table").stream().save(path)
    with pytest.raises(TocsinError, match="holds a stream, not a model"):
        tocsin.load(path)


def test_a_newer_file(path):
    rewrite(path, format=3, tocsin="9.1")
    with pytest.raises(TocsinError, match=r"newer Tocsin \(9\.1\).*upgrade"):
        tocsin.load(path)


def test_an_unknown_name_is_never_looked_up(path):
    rewrite(path, state={"$part": "pathlib.Path", "fields": {}})
    with pytest.raises(TocsinError, match="which this version lacks"):
        tocsin.load(path)


def test_a_pickled_array_is_refused(path):
    repack(path, unpacked(path) | {"arrays/0.npy": as_npy(np.array([{}], dtype=object))})
    with pytest.raises(TocsinError, match="damaged"):
        tocsin.load(path)


def test_the_limit_on_size_binds_saving_and_loading_alike(path, monkeypatch):
    monkeypatch.setattr(_archive, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(TocsinError, match="past the limit"):
        tocsin.load(path)
    with pytest.raises(TocsinError, match="past the limit"):
        model_of("table").save(path)


@pytest.mark.parametrize(("item", "count"), [("[],", 4_000_001), ("0,", 10_000_001)])
def test_the_limits_on_what_the_json_holds(path, item, count):
    repack(path, {"tocsin.json": f'{{"format": 2, "kind": "model", "state": [{item * count}0]}}'})
    with pytest.raises(TocsinError, match=f"past the limit of {count - 1:,}"):
        tocsin.load(path)


@pytest.mark.parametrize("depth", [100, 100_000])
def test_the_limit_on_nesting(path, depth):
    state = "[" * depth + "]" * depth
    repack(path, {"tocsin.json": f'{{"format": 2, "kind": "model", "state": {state}}}'})
    with pytest.raises(TocsinError, match="nested past the limit of 64"):
        tocsin.load(path)


def test_a_flipped_byte_never_changes_a_score_silently(path):
    content, expected = path.read_bytes(), model_of("table").score(PROBES)
    rng, refused = np.random.default_rng(0), 0
    for position in rng.choice(len(content), 100):
        damaged = bytearray(content)
        damaged[position] ^= rng.integers(1, 256)
        path.write_bytes(damaged)
        try:
            assert_frame_equal(tocsin.load(path).score(PROBES), expected)
        except TocsinError:
            refused += 1
    assert refused > 60


def places(node):
    """Every container in a JSON tree, with each of its keys."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def mutated(entries, rng):
    """One value of the manifest or one array is changed, and the archive stays sound."""
    if rng.random() < 0.5:
        manifest = json.loads(entries["tocsin.json"])
        options = list(places(manifest))
        node, key = options[rng.integers(len(options))]
        node[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
        if rng.random() < 0.1:
            del node[key]
        return entries | {"tocsin.json": json.dumps(manifest)}
    name = f"arrays/{rng.integers(len(entries) - 1)}.npy"
    array = np.load(io.BytesIO(entries[name]))
    changes = [
        array[:0], array[:-1], array[..., :1], array[None], array.T, np.flip(array), array * 0,
        array * np.nan, -1 - array, (array + 1) * 10**6, array.astype(np.int8), array > 0,
    ]  # fmt: skip
    return entries | {name: as_npy(changes[rng.integers(len(changes))])}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", ["table", "series"])
def test_a_file_with_any_value_changed_is_refused_or_works(path, kind):
    model_of(kind).save(path)
    entries, rng, refused = unpacked(path), np.random.default_rng(0), 0
    for _ in range(80):
        repack(path, mutated(entries, rng))
        try:
            assert len(tocsin.load(path).score(PROBES)) == len(PROBES)
        except TocsinError:
            refused += 1
    assert refused > 15
