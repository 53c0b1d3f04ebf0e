import cv2
import numpy as np
import onnx
import pytest

from reidstream.boxes import overlaps
from reidstream.errors import InputError
from reidstream.networks import DETECTOR, EMBEDDER
from reidstream.settings.networks import DetectorSettings
from reidstream.worker.detector import Detector
from tests.networks import disguises
from tests.networks.disguises import INPUTS, LAYOUTS
from tests.support.processes import events_in, reidstream


@pytest.fixture
def file(tmp_path):
    return tmp_path / "own.onnx"


def load(path, **settings):
    return Detector(DetectorSettings(str(path), **settings))


def assert_finds(detector, picture):
    image, truth = picture
    found = detector.detect(image)
    sure = found[found[:, 4] > 0.4]
    assert len(sure) == len(truth)
    assert overlaps(np.array(truth), sure).max(axis=1).min() > 0.7


def assert_same_as_packaged(detector, picture):
    image = cv2.resize(picture[0], (512, 288))
    expected = Detector().detect(image)
    assert len(expected) >= 2
    np.testing.assert_allclose(detector.detect(image), expected, atol=1e-3)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_exactly_the_boxes_of_the_network_inside(file, picture, layout):
    assert_same_as_packaged(load(disguises.detector(file, layout, (512, 288))), picture)


@pytest.mark.parametrize("size", [(448, 384), None], ids=["fixed", "dynamic"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_boxes_come_back_in_the_pixels_of_a_frame_of_another_shape(file, picture, layout, size):
    detector = load(disguises.detector(file, layout, size))
    assert detector.whole_frames
    assert_finds(detector, picture)
    assert detector.detect(np.full((9, 700, 3), 120, np.uint8)).shape == (0, 5)


@pytest.mark.parametrize("takes", INPUTS)
def test_each_form_of_pixels(file, picture, takes):
    pixels = None if " " in takes else takes
    assert_same_as_packaged(load(disguises.detector(file, "yolov8", (512, 288), takes), pixels=pixels), picture)


def test_size_is_for_a_network_that_takes_any(file, picture):
    assert_same_as_packaged(load(disguises.detector(file, "yolov5"), size=(512, 288)), picture)
    with pytest.raises(InputError, match="only 320×320"):
        load(disguises.detector(file, "yolov5", (320, 320)), size=(512, 288))


def test_a_network_like_the_packaged_one_is_shown_regions_and_may_keep_its_weights_apart(file, picture):
    onnx.save(onnx.load(DETECTOR), file, save_as_external_data=True, location="weights")
    assert not load(file).whole_frames
    assert_same_as_packaged(load(file), picture)


def test_the_person_class_comes_from_the_names_or_the_settings(file, picture):
    second = ("score, other", "other, score")
    assert_finds(load(disguises.detector(file, "yolov8", names="{0: 'head', 1: 'Person'}", change=second)), picture)
    disguises.detector(file, "yolov8", names="{0: 'Kopf', 1: 'Mensch'}", change=second)
    assert_finds(load(file, person_class=1), picture)
    with pytest.raises(InputError, match=r"set `person_class`.*Mensch"):
        load(file)
    with pytest.raises(InputError, match="has 2 classes"):
        load(file, person_class=2)


def test_an_ssd_with_other_classes_needs_the_person_class(file, picture):
    disguises.detector(file, "caffe ssd", change=("zeros, ones, top", "zeros, twos, top"))
    with pytest.raises(InputError, match="set `person_class`"):
        load(file)
    assert_finds(load(file, person_class=2), picture)
    assert len(load(file, person_class=1).detect(picture[0])) == 0


@pytest.mark.parametrize(
    ("layout", "change"),
    [
        ("yolov5", ("levels, levels, levels", "levels")),
        ("yolov8", ("extent, score", "extent, logit")),
        ("yolov8", ("(middle, extent, score", "(score, score, extent, score")),
        ("yolov10", ("", "")),
        ("caffe ssd", ("zeros, ones", "ones")),
    ],
    ids=["like YOLOX", "logits", "boxes in shares", "six unexplained columns", "a column short"],
)
def test_a_layout_that_only_looks_like_a_known_one_is_refused(file, layout, change):
    with pytest.raises(InputError, match=r"own.onnx: for a picture of 640×384 pixels it gives 1×\d+.*no known layout"):
        load(disguises.detector(file, layout, names=None, change=change))


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ("float[1,3,64,64] x, float[2] scale", "2 inputs"),
        ("float[1,1,64,64] x", "shape 1×1×64×64"),
        ("float[8,3,64,64] x", "shape 8×3×64×64"),
        ("float[n,100] x", r"shape \?×100"),
        ("int64[1,3,64,64] x", "input is int64"),
        ("float[1,3,9000,64] x", "4096 pixels"),
        ("float[1,3,64,w] x", "fails on a picture of 640×384"),
    ],
)
def test_a_wrong_input_is_named(file, inputs, cause):
    with pytest.raises(InputError, match=cause):
        load(disguises.plain(file, f"({inputs}) => (int64[?] y)", "y = Shape(x)"))


def test_a_file_that_is_no_detector_is_named(file):
    for path, cause in (file, "No such file"), (file.parent, "not a file"), (EMBEDDER, "gives 1×256"):
        with pytest.raises(InputError, match=cause):
            load(path)
    for content in (b"", DETECTOR.read_bytes()[:5000]):
        file.write_bytes(content)
        with pytest.raises(InputError, match=r"own\.onnx: it is not a usable network"):
            load(file)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_daemon_tracks_with_it(file, video, layout):
    disguises.detector(file, layout, (384, 256))
    config = file.with_name("site.toml")
    config.write_text('[detector]\nfile = "own.onnx"\n')
    done = reidstream("run", video, "--config", config)
    assert done.returncode == 0, done.stderr
    assert sum(event["type"] == "appear" for event in events_in(done.stdout)) == 2
