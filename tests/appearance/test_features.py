import subprocess
import sys

import cv2
import numpy as np
import pytest

from reidstream.appearance import EMBEDDING, FEATURES, Describer, texture
from reidstream.errors import InputError
from reidstream.networks import EMBEDDER

HAND_MADE = [name for name in FEATURES if name != EMBEDDING]


def dressed(top, bottom, seed=0):
    crop = np.random.default_rng(seed).normal(0, 8, (128, 64, 3))
    crop[:64] += top
    crop[64:] += bottom
    return crop.clip(0, 255).astype(np.uint8)


def describe(feature, *crops):
    return Describer([feature], None).describe(crops)


@pytest.mark.parametrize("feature", HAND_MADE)
def test_any_crop_gives_the_catalogues_width_of_finite_numbers(feature):
    noise = np.random.default_rng(0).integers(256, size=(600, 250, 3), dtype=np.uint8)
    rows = describe(feature, noise, noise[:1, :1], noise[::-3, :5], np.zeros_like(noise), np.full_like(noise, 255))
    assert rows.shape == (5, FEATURES[feature].width)
    assert np.isfinite(rows).all()
    assert np.abs(rows).max() <= 1.0001  # The model file's check for overflow relies on it.


def test_a_row_is_the_features_side_by_side_whatever_the_batch():
    crops = [dressed((200, 30, 30), (40, 40, 40)), dressed((20, 160, 90), (90, 90, 200))]
    both = Describer([EMBEDDING, "hsv"], EMBEDDER.read_bytes())
    rows = both.describe(crops)
    assert np.array_equal(rows[1], both.describe(crops[1:])[0])
    assert np.array_equal(rows[:, -288:], describe("hsv", *crops))
    assert np.linalg.norm(rows[:, :-288], axis=1) == pytest.approx(1)
    assert both.describe([]).shape == (0, both.width)


def test_elf_is_six_stripes_of_29_histograms():
    histograms = describe("elf", dressed((250, 0, 0), (0, 0, 250))).reshape(6, 29, 16)
    assert histograms.sum(axis=2) == pytest.approx(1, abs=1e-5)
    assert histograms[:, 0].argmax(axis=1).tolist() == [15, 15, 15, 0, 0, 0]


def test_texture_bins_have_a_fixed_range():
    stripes = np.tile(np.cos(np.arange(48) * np.pi / 2), (128, 1))
    flat, faint, strong = (texture.filter_bins((128 + depth * stripes).astype(np.uint8)) for depth in (0, 40, 120))
    assert np.ptp(flat) == 0 < np.ptp(faint) < np.ptp(strong)


def test_hog_finds_the_direction_of_edges():
    ramp = np.tile(np.arange(0, 240, 5, dtype=np.uint8), (128, 1))
    assert set(texture.hog(ramp).argmax(axis=2).ravel()) == {0}
    assert set(texture.hog(cv2.resize(ramp.T, (48, 128))).argmax(axis=2).ravel()) <= {4, 5}


def test_lbp_ignores_brightness():
    pixels = np.random.default_rng(0).integers(100, size=(128, 48), dtype=np.uint8)
    assert np.array_equal(texture.lbp(pixels), texture.lbp(2 * pixels + 9))
    assert (texture.lbp(pixels).sum(axis=0) > 0).all()


@pytest.mark.parametrize(("robust", "plain"), [("nrgb", "raw-nrgb"), ("relative-cube", "hsv-cube")])
def test_a_colour_cast_moves_the_normalised_features_less(robust, plain):
    crop = dressed((150, 70, 60), (90, 100, 120))
    cast = (crop * [1.4, 1, 0.7]).clip(0, 255).astype(np.uint8)
    moved = {name: np.linalg.norm(np.subtract(*describe(name, crop, cast))) for name in (robust, plain)}
    assert moved[robust] < moved[plain] / 3


def test_unknown_features_and_a_missing_embedder_are_refused():
    with pytest.raises(InputError, match="gait"):
        Describer(["gait"], None)
    with pytest.raises(InputError, match="embedder"):
        Describer([EMBEDDING], None)


def test_applying_a_metric_loads_no_heavy_library():
    code = "import sys, reidstream.metric; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"cv2", "onnxruntime", "scipy", "matplotlib", "reidstream.training"} & set(loaded)
