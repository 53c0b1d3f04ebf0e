import cv2
import numpy as np
import onnx
import pytest

from reidstream.demo.concourse import CAFE, ENTRANCE
from reidstream.demo.film import pictures
from reidstream.demo.wardrobe import outfits
from reidstream.demo.world import Scene, stroll
from reidstream.errors import InputError
from reidstream.metric import Model
from reidstream.networks import DETECTOR, EMBEDDER
from reidstream.networks.embedder import Embedder, pack
from reidstream.worker.pictures import cut_out
from tests.networks import disguises
from tests.support.processes import events_in, reidstream


@pytest.fixture
def file(tmp_path):
    return tmp_path / "own.onnx"


@pytest.fixture
def crop(picture):
    image, boxes = picture
    return cut_out(image, *boxes[0])


@pytest.mark.parametrize("takes", disguises.INPUTS)
def test_the_packed_bytes_carry_the_preprocessing(file, crop, takes):
    pixels = {"half floats": "rgb-unit", "interleaved bytes": "rgb"}.get(takes, takes)
    vector = Embedder(pack(disguises.embedder(file, takes), pixels))(crop)
    assert vector.dtype == np.float32
    assert vector @ Embedder(EMBEDDER.read_bytes())(crop) == pytest.approx(1, abs=1e-3)


def test_another_preprocessing_is_another_embedder(file, crop):
    right, wrong = (pack(disguises.embedder(file, "rgb"), pixels) for pixels in ("rgb", "bgr"))
    assert right == pack(file, "rgb") != wrong
    assert Embedder(right)(crop) @ Embedder(wrong)(crop) < 0.99


def test_the_pixels_are_never_guessed(file):
    with pytest.raises(InputError, match="--embedder-pixels"):
        pack(disguises.embedder(file, "imagenet"))
    assert pack(EMBEDDER) == EMBEDDER.read_bytes()


@pytest.mark.parametrize(("sides", "size"), [("96,32", (32, 96)), ("h,w", (128, 256))])
def test_crops_are_scaled_to_the_size_that_it_takes(file, sides, size):
    rows = "y = ReduceMean<axes=[1,3], keepdims=0>(x)"
    embedder = Embedder(pack(disguises.plain(file, f"(float[n,3,{sides}] x) => (float[n,?] y)", rows), "bgr"))
    assert embedder.size == size
    for shape in (1, 1, 3), (900, 300, 3):
        np.testing.assert_allclose(embedder(np.full(shape, 9, np.uint8)), [size[1] ** -0.5] * size[1], rtol=1e-4)


def test_what_gives_no_usable_vector_is_refused(file):
    with pytest.raises(InputError, match="first output is 1×5×32×16"):
        pack(DETECTOR)
    nodes = "y = ReduceMean<axes=[1,3], keepdims=0>(x) z = Div(y, zero)"
    with pytest.raises(InputError, match="not finite"):
        pack(disguises.plain(file, "(float[1,3,64,32] x) => (float[1,?] z)", nodes), "rgb")
    with pytest.raises(InputError, match="uint8, which cannot hold imagenet"):
        pack(disguises.embedder(file, "interleaved bytes"), "imagenet")
    with pytest.raises(InputError, match="damaged"):
        Embedder(pack(file, "rgb")[:-9])


def test_weights_in_another_file_are_refused_because_a_model_file_would_lack_them(file, monkeypatch):
    onnx.save(onnx.load(EMBEDDER), file, save_as_external_data=True, location="weights")
    monkeypatch.chdir(file.parent)
    with pytest.raises(InputError, match=r"(?i)not a usable network.*(external|weights)"):
        pack(file)


def test_a_model_trained_with_it_runs_without_its_files(tmp_path, video):
    for view in ENTRANCE, CAFE:
        (folder := tmp_path / "crops" / view.name).mkdir(parents=True)
        walkers = [stroll(one, n, (view.x, 3), (view.x + 0.5, 3)) for n, one in enumerate(outfits(24, seed=5))]
        for image, boxes in pictures(Scene((view,), tuple(walkers), seconds=24, fps=1), view):
            [(person, box)] = boxes.items()
            cv2.imwrite(str(folder / f"{person}.png"), cut_out(image, *box))
    pool = "a = AveragePool<kernel_shape=[16,32], strides=[16,32]>(x) y = Flatten(a)"
    xml = disguises.in_openvino_format(
        disguises.plain(tmp_path / "own.onnx", "(float[1,3,256,128] x) => (float[1,192] y)", pool)
    )
    model = tmp_path / "site.model"
    done = reidstream("train", tmp_path / "crops", "--embedder", xml, "--embedder-pixels", "rgb", "--output", model)
    assert done.returncode == 0, done.stderr
    assert Model.load(model).embedder == pack(xml, "rgb")
    for path in tmp_path.glob("own.*"):
        path.unlink()
    done = reidstream("run", video, "--model", model)
    assert done.returncode == 0, done.stderr
    assert sum(event["type"] == "appear" for event in events_in(done.stdout)) == 2
