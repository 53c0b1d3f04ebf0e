import cv2
import numpy as np
import pytest

from reidstream.networks import DETECTOR, EMBEDDER
from reidstream.networks.network import Network, find_network, trial_picture
from tests.support import needs

needs.pytorch()

import torch  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402

from tools.recipe import drawings, nets  # noqa: E402
from tools.recipe.detection import Detection  # noqa: E402
from tools.recipe.distillation import Distillation  # noqa: E402
from tools.recipe.evaluate import average_precision  # noqa: E402
from tools.recipe.export import WEIGHT_STEPS, diffused  # noqa: E402
from tools.recipe.fit import Trainer, orthogonalised  # noqa: E402
from tools.recipe.packs import SURE, Pack, encoded  # noqa: E402
from tools.recipe.teacher import Teacher  # noqa: E402
from tools.recipe.views import Views  # noqa: E402


@pytest.fixture
def work(tmp_path):
    """White figures on dark grey: one photo with its box, and one cutout."""
    torch.manual_seed(0)
    (tmp_path / "pictures").mkdir()
    photo = np.full((300, 400, 3), 60, np.uint8)
    photo[60:200, 90:140] = 255
    (photos := Pack(tmp_path / "pictures/photos.zip", "photos", 1)).write([encoded(photo)])
    photos.write_boxes([[90, 60, 140, 200, SURE]])
    cutout = np.full((100, 40, 4), 255, np.uint8)
    cutout[0, 0, 3] = 0
    Pack(tmp_path / "pictures/cutouts.zip", "cutouts", 1).write([encoded(cutout)])
    return tmp_path


def test_boxes_follow_their_people_through_scaling_mirroring_and_pasting(work, monkeypatch):
    for name in ("recoloured", "degraded", "redyed"):
        monkeypatch.setattr(f"tools.recipe.spoil.{name}", lambda pictures, *_: pictures)
    monkeypatch.setattr("tools.recipe.views._furniture", lambda subjects, w, h: torch.zeros(len(subjects), h, w, 1))
    monkeypatch.setattr("tools.recipe.views.BEYOND_GREY", 60)
    pictures, boxes = Views(work).batch(200, 96, 128, (40, 120))
    assert (boxes[..., 4] == SURE).sum() > 250
    for picture, own in zip(pictures[..., 0].numpy(), boxes.numpy(), strict=True):
        unexplained = picture > 90
        for left, top, right, bottom, trust in own[own[:, 4] > 0].round().astype(int):
            unexplained[max(top - 3, 0) : bottom + 3, max(left - 3, 0) : right + 3] = False
            assert trust != SURE or picture[top + 2 : bottom - 2, left + 1 : right - 1].mean() > 140
        assert unexplained.sum() < 30


class Watch(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations = set()

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        self.operations.add(operation.overloadpacket.__name__)
        return operation(*arguments, **options or {})


@pytest.mark.parametrize("kind", ["detector", "embedder"])
def test_steps_learn_and_do_nothing_that_a_gpu_cannot_replay(kind, work, teacher):
    network = nets.NETWORKS[kind]()
    lesson = Detection(network, work, 7) if kind == "detector" else Distillation(network, work, 8, Teacher(teacher))
    trainer = Trainer(lesson)
    before = np.mean([lesson().item() for _ in range(3)])
    trainer.pace.fill_(1)
    for _ in range(20):
        trainer.step()
    with Watch() as watch:
        trainer.step()
    assert "convolution_backward" in watch.operations
    assert not watch.operations & {"lift_fresh", "_local_scalar_dense", "nonzero"}
    assert np.mean([lesson().item() for _ in range(3)]) < 0.9 * before


def test_the_teacher_says_what_openvino_says(teacher):
    crops = trial_picture(32, 128).reshape(2, 64, 32, 3)
    vectors, _ = Teacher(teacher)(torch.tensor(crops).permute(0, 3, 1, 2).float())
    for crop, vector in zip(crops, vectors.numpy(), strict=True):
        (expected,) = Network(find_network(teacher))(crop, "bgr").values()
        assert vector == pytest.approx(expected[0], abs=1e-4)


@pytest.mark.parametrize("shape", [(3, 16, 60), (2, 60, 16)])
def test_orthogonalising_keeps_the_axes_and_evens_their_lengths(shape):
    torch.manual_seed(0)
    matrices = torch.randn(shape) * 50
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    lengths = (left.mT @ orthogonalised(matrices) @ right.mT).diagonal(dim1=1, dim2=2)
    assert lengths.min() > 0.6 and lengths.max() < 1.25


def test_average_precision_counts_repeats_against_and_optional_people_not_at_all():
    a, b, optional = [0, 0, 10, 20], [50, 0, 60, 20], [90, 0, 100, 20]
    truth = np.array([[1, 1, *a, 1], [1, 2, *b, 1], [1, 3, *optional, 0]], float)
    found = np.array([[*optional, 0.95], [*a, 0.9], [*a, 0.8], [*b, 0.7]])
    assert average_precision([found], [truth]) == pytest.approx(100 * (1 + 2 / 3) / 2)


@pytest.mark.parametrize(
    ("kind", "file", "size"), [("detector", DETECTOR, (320, 192)), ("embedder", EMBEDDER, (64, 128))]
)
def test_the_weights_that_training_goes_on_from_are_the_packaged_networks(kind, file, size):
    picture = cv2.resize(drawings.drawing(1)[0], size)
    exact = nets.packaged(kind).eval()(torch.tensor(picture[None])).detach().numpy()
    (rounded,) = Network(file)(picture, "bgr").values()
    assert np.linalg.norm(rounded - exact) < 0.15 * np.linalg.norm(exact)


def test_rounding_keeps_each_kernels_range_and_every_running_sum():
    kernels = np.random.default_rng(0).normal(size=(50, 16, 3, 3)).astype(np.float32)
    step = np.abs(kernels).max(axis=(1, 2, 3), keepdims=True) / WEIGHT_STEPS
    before, after = ((each / step).reshape(50, -1) for each in (kernels, diffused(kernels)))
    assert after == pytest.approx(after.round(), abs=1e-3)
    assert np.abs(after).max(axis=1) == pytest.approx(WEIGHT_STEPS)
    assert np.abs((after - before).cumsum(axis=1)).max() < 0.501
