import numpy as np
import pytest

from reidstream.worker.glance import visible_cells
from reidstream.worker.motion import Motion

ROW, SMOOTH = np.array([0]), np.ones(1)


@pytest.mark.parametrize("seed", range(10))
def test_a_steady_walk_is_predicted_at_any_size_and_uneven_steps(seed):
    random = np.random.default_rng(seed)
    height = random.uniform(30, 900)
    speed = random.uniform(-1, 1) * height

    def box(time):
        return np.array([[speed * time, 0, speed * time + 0.4 * height, height]])

    motion, time = Motion(), 0
    motion.add(box(0))
    for step in random.uniform(0.1, 0.5, 12):
        motion.predict(step)
        motion.correct(ROW, box(time := time + step), SMOOTH)
    motion.predict(0.5)
    assert np.abs(motion.boxes - box(time + 0.5)).max() < 0.1 * height
    right, behind = motion.surprise(np.vstack([box(time + 0.5), box(time + 0.5) + height / 2]), np.ones(2))[0]
    assert right + 5 < behind


def test_doubt_grows_while_someone_is_unseen_and_stays_finite():
    motion = Motion()
    motion.add(np.array([[0.0, 0, 40, 100]]))
    doubts = [(motion.predict(seconds), motion.doubts[0])[1] for seconds in (0, 0.1, 1, 3600)]
    assert doubts == sorted(doubts)
    assert np.isfinite(motion.boxes).all()


def test_whoever_stands_lower_in_the_picture_hides_the_other():
    far, near = visible_cells(np.array([[0.0, 0, 40, 100], [0, 50, 60, 200]])).mean(axis=1)
    assert (far, near) == (0.5, 1)
