import cv2
import numpy as np
import pytest

from reidstream.networks.intel import import_openvino
from tools.recipe import drawings


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """A folder with one drawn picture of a few people, and their boxes."""
    folder = tmp_path_factory.mktemp("photos")
    picture, boxes = drawings.drawing(1)
    cv2.imwrite(str(folder / "one.PNG"), picture)
    (folder / "notes.txt").write_text("not a picture")
    return folder, boxes


@pytest.fixture(scope="session")
def teacher(tmp_path_factory):
    """A small network in OpenVINO's format, with the operations of Open Model Zoo's."""
    openvino, random = import_openvino(), np.random.default_rng(0)
    ops = openvino.opset13

    def weights(*shape):
        return (random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))).astype(np.float32)

    pixels = ops.parameter([1, 3, 64, 32], np.float32)
    maps = ops.mvn(ops.gather(pixels, [2, 1, 0], [1]), [2, 3], True, 1e-5, "inside_sqrt")
    maps = ops.relu(ops.convolution(maps, weights(128, 3, 3, 3), [2, 2], [1, 1], [1, 1], [1, 1]))
    gate = ops.sigmoid(ops.subtract(ops.reduce_mean(maps, [2, 3], True), weights(1, 128, 1, 1)))
    maps = ops.relu(ops.avg_pool(ops.multiply(maps, gate), [2, 2], [0, 0], [0, 0], [2, 2], True))
    pooled = ops.group_convolution(maps, weights(128, 1, 1, 16, 8), [1, 1], [0, 0], [0, 0], [1, 1])
    vectors = ops.add(ops.matmul(ops.reshape(pooled, [1, -1], True), weights(256, 128), False, True), weights(1, 256))
    path = tmp_path_factory.mktemp("teacher") / "teacher.xml"
    openvino.save_model(openvino.Model([ops.prelu(vectors, weights(1, 1))], [pixels]), path)
    return path
