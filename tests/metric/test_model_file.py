import json
import os
import zipfile
from contextlib import suppress

import numpy as np
import pytest

from reidstream.errors import InputError
from reidstream.metric import Model, Part
from reidstream.metric.gaussians import Gaussians
from reidstream.metric.projection import Kernel, Projection
from reidstream.networks import METRIC

ROWS = np.random.default_rng(0).random((4, 288), np.float32) / 144


@pytest.fixture
def model():
    projection = Projection(np.zeros(4, np.float32), np.eye(4, 2, dtype=np.float32), Kernel("chi2", ROWS, 0.5))
    gaussians = Gaussians(np.eye(2), 3 * np.eye(2), 5 * np.eye(2), 0.5)
    return Model([Part("hsv", slice(0, 288), slice(0, 2), projection, gaussians, 2.0)], 1.5, None)


@pytest.fixture
def file(model, tmp_path):
    model.save(path := tmp_path / "site.model")
    return path


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, contents, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


def test_a_model_comes_back_whole_and_saves_to_the_same_bytes(model, file):
    loaded = Model.load(file)
    assert np.array_equal(loaded.score(ROWS, ROWS), model.score(ROWS, ROWS))
    assert (loaded.features, loaded.fingerprint) == (("hsv",), model.fingerprint)
    loaded.save(again := file.with_name("again"))
    assert again.read_bytes() == file.read_bytes()


def test_probability_is_bayes_rule_on_the_score(model):
    odds = np.exp(model.score(ROWS, ROWS)) / 99
    assert model.probability(ROWS, ROWS, prior=0.01) == pytest.approx(odds / (1 + odds), rel=1e-4)


def test_the_packaged_model_keeps_the_daemon_cheap():
    assert len(Model.load(METRIC).cross) <= 256
    assert METRIC.stat().st_size < 8e6


def test_what_is_not_a_model_file_is_named(tmp_path):
    (tmp_path / "empty").touch()
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "folder").mkdir()
    for name in ("missing", "empty", "pipe", "folder"):
        with pytest.raises(InputError, match=name):
            Model.load(tmp_path / name)


def test_a_later_version_and_compression_are_refused(file):
    contents = members(file)
    rewrite(file, contents | {"model.json": b'{"version": 2}'})
    with pytest.raises(InputError, match="version 2"):
        Model.load(file)
    rewrite(file, contents, zipfile.ZIP_DEFLATED)
    with pytest.raises(InputError, match="compressed"):
        Model.load(file)


def test_a_failed_save_leaves_nothing_behind(model, tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(InputError, match="taken"):
        model.save(tmp_path / "taken")
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


def test_damaged_bytes_are_refused_or_change_nothing(model, file):
    whole, rng = file.read_bytes(), np.random.default_rng(0)
    for length in range(0, len(whole), 97):
        file.write_bytes(whole[:length])
        with pytest.raises(InputError):
            Model.load(file)
    structure = np.r_[:700, len(whole) - 700 : len(whole)]
    for _ in range(2000):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[rng.choice(structure, 2)] = rng.integers(256, size=2)
        file.write_bytes(damaged)
        with suppress(InputError):
            assert np.array_equal(Model.load(file).score(ROWS, ROWS), model.score(ROWS, ROWS))


@pytest.mark.filterwarnings("error")
def test_wrong_values_under_good_checksums_are_refused_or_score_finitely(file):
    contents, rng = members(file), np.random.default_rng(0)
    cases = [{name: rng.bytes(len(content))} for name, content in contents.items() for _ in range(20)]
    cases += [{name: bytes(size)} for name, content in contents.items() for size in (0, 3, len(content))]
    cases.append({"model.json": b'{"x":' + b"[" * 100_000})
    for value in (None, -1, 0, 1, 2**70, 1e308, 1e30, 1e-308, "", "vectors", "embedding", [], {}, True):
        for depth in range(3):
            header = json.loads(contents["model.json"])
            table = (header, header["parts"][0], header["parts"][0]["kernel"])[depth]
            for key, kept in list(table.items()):
                table[key] = value
                cases.append({"model.json": json.dumps(header)})
                table[key] = kept
    for case in cases:
        rewrite(file, contents | case)
        with suppress(InputError):
            assert np.isfinite(Model.load(file).score(ROWS, ROWS)).all()
