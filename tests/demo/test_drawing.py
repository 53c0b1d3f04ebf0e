from dataclasses import replace

import numpy as np
import pytest

from reidstream.boxes import overlaps
from reidstream.demo.concourse import CAFE, ENTRANCE, HALL, concourse
from reidstream.demo.film import film, pictures
from reidstream.demo.scenery import backdrop
from reidstream.demo.wardrobe import outfits
from reidstream.demo.world import Scene, stroll
from reidstream.worker.detector import Detector


def first_picture(view, walkers=(), **more):
    return next(pictures(Scene((view,), tuple(walkers), seconds=1, **more), view))


def test_the_truth_is_the_outline_of_what_is_drawn_and_the_detector_agrees():
    chance, detector, empty = np.random.default_rng(0), Detector(), backdrop(HALL).astype(int)
    for outfit in outfits(12, seed=1):
        x, y, towards = chance.uniform(7, 10.5), chance.uniform(3, 6), chance.uniform(-9, 20, 2)
        image, boxes = first_picture(HALL, [stroll(outfit, -0.4, (x, y), tuple(towards))])
        rows, columns = np.nonzero(np.abs(image - empty).max(axis=2) > 20)
        assert boxes[1][1] == pytest.approx(rows.min(), abs=3)
        above_shadow = columns[rows < boxes[1][3] - 20]
        assert boxes[1][0] - 3 <= above_shadow.min() < above_shadow.max() <= boxes[1][2] + 3
        assert overlaps(boxes[1][None], detector.detect(image)[:1]) > 0.6


def test_a_seed_gives_the_same_files(tmp_path):
    for name, seed in ("a", 3), ("b", 3), ("c", 4):
        film(Scene((CAFE,), (stroll(*outfits(1, seed), 0, (20, 3), (24, 3)),), seconds=0.4), tmp_path / name)
    a, b, c = ({path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in "abc")
    assert a.keys() == {"cafe.mp4", "cafe.truth.txt"}
    assert a == b != c


def test_a_counter_hides_the_legs():
    walkers = [stroll(*outfits(1), 0, (22, 3), (24, 3))]
    whole = first_picture(CAFE, walkers)[1][1]
    view = replace(CAFE, counter=3)
    image, boxes = first_picture(view, walkers)
    assert (boxes[1][3] - boxes[1][1]) / (whole[3] - whole[1]) == pytest.approx(0.48, abs=0.07)
    below = round(boxes[1][3]) + 2
    assert (image[below:] == first_picture(view)[0][below:]).all()


def test_a_mannequin_in_a_grey_camera_looks_like_a_person_and_is_not_in_the_truth():
    image, boxes = first_picture(replace(CAFE, grey=True), mannequins=((*outfits(1), 22, 5),))
    assert not boxes
    assert not np.ptp(image, axis=2).any()
    assert len(Detector().detect(image)) == 1


def test_the_demo_has_two_overlapping_views_and_is_empty_where_it_loops():
    scene = concourse()

    def cameras_at(walker, time):
        if not (pose := walker.pose(time)):
            return frozenset()
        columns = {view: view.project(np.array([pose.x, pose.y, 1]))[0][0] for view in scene.views}
        return frozenset(view for view, column in columns.items() if -30 < column < view.size[0] + 30)

    for walker in scene.walkers:
        seen = {cameras_at(walker, time) for time in np.arange(0, scene.seconds, 0.5)}
        assert seen == set(map(frozenset, [(), [ENTRANCE], [ENTRANCE, HALL], [HALL], [CAFE]]))
        assert not cameras_at(walker, walker.path[0].time) | cameras_at(walker, walker.path[-1].time)
        assert walker.path[-1].time < scene.seconds
