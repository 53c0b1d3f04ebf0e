"""Find people in a picture."""

from pathlib import Path

import cv2
import numpy as np

from reidstream.arrays import Floats, Image
from reidstream.errors import InputError
from reidstream.networks import DETECTOR
from reidstream.networks.runtime import Network
from reidstream.settings.networks import DetectorSettings
from reidstream.wire.sightings import MOST_PEOPLE
from reidstream.worker.pictures import resized

GRID = 32  # The input's sides are multiples of this.
USUAL_AREA = 512 * 288  # The input size at which a whole picture is searched.
CELL = 8
LEAST_SCORE = 0.2
SAME_OVERLAP = 0.55


class Detector:
    whole_frames = False

    def __init__(self, settings: DetectorSettings | Path | None = None) -> None:
        path = settings if isinstance(settings, Path) else Path((settings and settings.file) or DETECTOR)
        try:
            self._network = Network(path.read_bytes())
        except OSError as error:
            raise InputError(f"cannot read the detector {path}: {error.strerror}") from error

    def detect(self, image: Image, input_size: tuple[int, int] | None = None) -> Floats:
        """Rows of left, top, right, bottom and score, best first. The image is first scaled to `input_size`."""
        height, width = image.shape[:2]
        scale = (USUAL_AREA / (width * height)) ** 0.5
        across, down = input_size or (max(1, round(side * scale / GRID)) * GRID for side in (width, height))
        pixels = resized(image, across, down).transpose(2, 0, 1)[None].astype(np.float32, order="C")
        found = _decode(self._network(pixels)[0])
        found[:, :4] *= (width / across, height / down) * 2
        return found


def _decode(cells: Floats) -> Floats:
    rows, columns = np.nonzero(cells[0] > np.log(LEAST_SCORE / (1 - LEAST_SCORE)))
    picked = cells[:, rows, columns].T.astype(np.float64)
    scores, reach = 1 / (1 + np.exp(-picked[:, 0])), CELL * picked[:, 1:] ** 2
    corner = (np.column_stack([columns, rows]) + 0.5) * CELL - reach[:, :2]
    sides = reach[:, :2] + reach[:, 2:]
    kept = list(cv2.dnn.NMSBoxes(np.hstack([corner, sides]).tolist(), scores.tolist(), 0, SAME_OVERLAP))
    return np.column_stack([corner, corner + sides, scores])[kept[:MOST_PEOPLE]]
