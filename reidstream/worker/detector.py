"""Find people in a picture, with the packaged network or the user's own."""

from math import ceil
from pathlib import Path

import cv2
import numpy as np

from reidstream.arrays import Floats, Image
from reidstream.errors import InputError
from reidstream.networks import DETECTOR
from reidstream.networks.network import Network, find_network, trial_picture
from reidstream.settings.networks import DetectorSettings
from reidstream.wire.sightings import MOST_PEOPLE
from reidstream.worker.layouts import OURS, Layout, Size, recognise
from reidstream.worker.pictures import resized

GRID = 32  # The input's sides are multiples of this.
USUAL_AREA = 512 * 288  # The input size at which a whole picture is searched.
SAME_OVERLAP = 0.65

# For others' networks that take any size. The coarsest of them have cells of 64 pixels.
OTHERS_SIDE, OTHERS_GRID = 640, 64
LETTERBOX_GREY = (114, 114, 114)


class Detector:
    def __init__(self, settings: DetectorSettings | None = None) -> None:
        settings = settings or DetectorSettings()
        try:
            self._network = Network(find_network(Path(settings.file or DETECTOR)))
            self._size = self._network.size or settings.size
            self._layout = self._examine(settings) if settings.file else OURS
        except InputError as error:
            raise InputError(f"cannot use the detector {settings.file or DETECTOR}: {error}") from error
        # Only our own layout is known to do well on small parts of a frame, at a scale of our choosing.
        self.whole_frames = self._layout.read is not OURS.read or self._size is not None

    def detect(self, image: Image, input_size: Size | None = None) -> Floats:
        """Rows of left, top, right, bottom and score, best first.

        The image is first scaled to `input_size`, unless the network wants `whole_frames` and so chooses the size.
        """
        height, width = image.shape[:2]
        size = input_size if input_size and not self.whole_frames else self._size_for(width, height)
        across, down = size
        if self._layout.letterbox:
            scale = min(across / width, down / height)
            across, down = max(1, round(width * scale)), max(1, round(height * scale))
        picture = resized(image, across, down)
        left, top = (size[0] - across) // 2, (size[1] - down) // 2
        if (across, down) != size:
            margins = top, size[1] - down - top, left, size[0] - across - left
            picture = np.asarray(cv2.copyMakeBorder(picture, *margins, cv2.BORDER_CONSTANT, value=LETTERBOX_GREY))
        found = suppressed(self._layout.read(self._network(picture, self._layout.pixels), size))
        found[:, :4] = (found[:, :4] - (left, top) * 2) * ((width / across, height / down) * 2)
        return found

    def _size_for(self, width: int, height: int) -> Size:
        if self._size:
            return self._size
        if self.whole_frames:
            cells = [ceil(side * OTHERS_SIDE / max(width, height) / OTHERS_GRID) for side in (width, height)]
            return cells[0] * OTHERS_GRID, cells[1] * OTHERS_GRID
        scale = (USUAL_AREA / (width * height)) ** 0.5
        return max(1, round(width * scale / GRID)) * GRID, max(1, round(height * scale / GRID)) * GRID

    def _examine(self, settings: DetectorSettings) -> Layout:
        network = self._network
        if network.size and settings.size not in (None, network.size):
            raise InputError("it takes only {}×{} pixels, so `size` cannot be set".format(*network.size))
        size = self._size or (OTHERS_SIDE, 6 * OTHERS_GRID)
        # Which pixels it takes is not known before its layout is. Small numbers overflow nothing.
        outputs = network(trial_picture(*size), settings.pixels or ("rgb" if network.takes_bytes else "rgb-unit"))
        layout = recognise(outputs, size, settings.person_class, network.metadata)
        usual = "rgb" if network.takes_bytes and layout.pixels == "rgb-unit" else layout.pixels
        try:
            layout.read(outputs, size)
        except (ValueError, IndexError) as error:
            raise InputError(f"the shapes of its outputs do not agree with each other: {error}") from error
        return layout._replace(pixels=settings.pixels or usual)


def suppressed(found: Floats) -> Floats:
    corners_and_sides = np.hstack([found[:, :2], found[:, 2:4] - found[:, :2]])
    kept = list(cv2.dnn.NMSBoxes(corners_and_sides.tolist(), found[:, 4].tolist(), 0, SAME_OVERLAP))
    return found[kept[:MOST_PEOPLE]]
