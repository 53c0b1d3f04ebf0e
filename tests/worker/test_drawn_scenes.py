"""The real detector, tracker and matcher on drawn scenes, one for each thing that shops are known for."""

from dataclasses import replace

import av
import numpy as np

from reidstream.demo.concourse import CAFE, EAST, ENTRANCE, HALL, WEST
from reidstream.demo.film import film, pictures
from reidstream.demo.wardrobe import outfits
from reidstream.demo.world import Scene, Stop, Walker, stroll
from reidstream.worker.frame import Frame
from reidstream.worker.pipeline import Pipeline
from tests.matcher.cast import Play, model
from tools.offline import fed, reports_of

A, B, C = outfits(3, seed=2)


def frames(scene, start=0):
    for index, (image, _) in enumerate(pictures(scene, scene.views[0])):
        yield Frame(index + 1, start + index / scene.fps, av.VideoFrame.from_ndarray(image, "bgr24"))


def reports(some_frames, **options):
    return fed(Pipeline(model().features, model().embedder, **options), some_frames)


def tracks(some_reports):
    points = {}
    for point in (point for report in some_reports for point in report.points):
        points.setdefault(point.track, []).append(point)
    return list(points.values())


def matched(scene, folder):
    film(scene, folder)
    play = Play()
    for camera, sightings in reports_of(sorted(folder.glob("*.mp4")), model()):
        play.events += play.identifier.observe(camera, sightings)
    play.events += play.identifier.finish(scene.seconds)
    cameras = {}
    for event in play.events:
        cameras.setdefault(play.people[event.track], set()).add(event.camera)
    return sorted(map(sorted, cameras.values()))


def test_two_who_cross_keep_their_tracks():
    walkers = stroll(A, 0, (0, 3), (9, 3)), stroll(B, 0, (9, 3.8), (0, 3.8))
    found = tracks(reports(frames(Scene((ENTRANCE,), walkers, 7))))
    assert len(found) == 2
    assert all(abs(points[-1].box[0] - points[0].box[0]) > 450 for points in found)


def test_someone_who_stands_still_is_not_reported_gone():
    waiting = Walker(A, (Stop(0, WEST, 3), Stop(4, 4, 3), Stop(70, 4, 3)))
    (points,) = tracks(reports(frames(Scene((ENTRANCE,), (waiting,), 70, fps=5))))
    assert points[-1].time > 68


def test_someone_in_view_at_the_end_is_seen_in_the_last_frame():
    for count in range(28, 32):
        walk = Scene((ENTRANCE,), (stroll(A, 0, (2, 3), (9, 3)),), count / 15)
        (points,) = tracks(reports(frames(walk)))
        assert points[-1].frame == count


def test_a_mannequin_is_nobody_even_when_people_pass_in_front():
    walkers = tuple(stroll(outfit, 3 + 8 * turn, (0, 3), (9, 3)) for turn, outfit in enumerate((A, B, A)))
    scene = Scene((ENTRANCE,), walkers, 35, mannequins=((C, 4.5, 4.5),), fps=8)
    found = tracks(reports(frames(scene)))
    assert len(found) == 3
    assert all(points[-1].time - points[0].time < 7 for points in found)


def test_an_ignored_zone_is_ignored():
    scene = Scene((ENTRANCE,), (stroll(A, 0, (0, 3), (9, 3)),), 7)
    (points,) = tracks(reports(frames(scene), ignore=[(0.5, 0, 1, 1)]))
    assert 200 < max(point.box[0] for point in points) < 320


def test_a_change_of_resolution_ends_the_tracks():
    large = Scene((ENTRANCE,), (stroll(A, 0, (2, 3), (9, 3)),), 2)
    small = replace(large, views=(replace(ENTRANCE, size=(320, 192)),))
    found = reports([*frames(large), *frames(small, start=2)])
    assert len(tracks(found)) == 2
    assert (found[0].size, found[-1].size) == ((640, 360), (320, 192))


def test_grey_video_is_recognised():
    for grey in (False, True):
        scene = Scene((replace(ENTRANCE, grey=grey),), (stroll(A, 0, (2, 3), (9, 3)),), 2)
        assert {sample.grey for report in reports(frames(scene)) for sample in report.samples} == {grey}


def test_people_behind_a_counter_are_announced_and_matched(tmp_path):
    walkers = tuple(stroll(outfit, 4 * turn, (5, 3), (EAST, 3)) for turn, outfit in enumerate((A, B, C)))
    scene = Scene((HALL, replace(CAFE, counter=3.0)), walkers, 25, fps=10)
    assert matched(scene, tmp_path) == [["cafe", "hall"]] * 3


def test_a_black_or_tiny_picture_is_no_trouble():
    for size in ((1, 1), (16, 16), (64, 2000)):
        picture = av.VideoFrame.from_ndarray(np.zeros((*size, 3), np.uint8), "bgr24")
        assert not tracks(reports(Frame(number, number / 5, picture) for number in range(1, 9)))
