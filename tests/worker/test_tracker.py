"""When a track is believed, on made-up detections."""

import numpy as np
import pytest

from reidstream.worker.background import Background
from reidstream.worker.glance import Detections, colour_grids, visible_cells
from reidstream.worker.tracker import Tracker

SIZE = 192, 144


def believed(score, pixels_a_look):
    """A figure that is not in the first picture, as a chair is not when someone stands before it."""
    random = np.random.default_rng(0)
    floor, figure = random.integers(0, 255, SIZE[::-1], np.uint8), random.integers(0, 255, (60, 20), np.uint8)
    background, tracker = Background(*SIZE), Tracker()
    background.changes(floor, np.empty((0, 4)))
    background.learn(0, np.empty((0, 4)))
    for look in range(1, 16):
        picture, left = floor.copy(), 50 + look * pixels_a_look
        picture[40:100, left : left + 20] = figure
        background.changes(picture, np.empty((0, 4)))
        boxes = np.array([[left, 40, left + 20, 100]], float)
        seen = colour_grids(np.dstack([picture] * 3), boxes), visible_cells(boxes)
        found = Detections(boxes, np.array([score]), *seen, background.is_scenery(boxes), background.is_still)
        tracker.predict(look / 5)
        (track,) = tracker.update(look, SIZE, found)
    return track.believed


@pytest.mark.parametrize(("score", "pixels_a_look", "expected"), [(0.5, 0, False), (0.5, 3, True), (0.8, 0, True)])
def test_a_faint_likeness_of_a_person_is_believed_only_if_it_moves(score, pixels_a_look, expected):
    assert believed(score, pixels_a_look) == expected
