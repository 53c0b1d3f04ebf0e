import numpy as np
import pytest

from reidstream.events import Appear, Leave, Merge, Reassign
from reidstream.outputs.mot import MotWriter
from reidstream.wire.sightings import Point, Sightings

FPS = 10


class Tracks:
    def __init__(self, folder):
        self.folder, self.writer = folder, MotWriter(folder, ["a", "empty"])

    def walk(self, track, person, frames, announced=None, left=200, start=0):
        points = [Point(track, f, start + f / FPS, (left + f, 100, left + f + 50, 200), 0.9) for f in frames]
        self.writer.add("a", Sightings(points[-1].time, (640, 480), points))
        self.tell(Appear, track, person, time=announced or points[0].time)

    def tell(self, kind, track, person, time=0, **more):
        self.writer.apply([kind(time=time, person=person, camera="a", track=track, box=(0, 0, 0, 0), since=0, **more)])

    def rows(self):
        self.writer.close()
        return [np.loadtxt(self.folder / name, delimiter=",", dtype=int, ndmin=2) for name in ("a.txt", "first/a.txt")]


@pytest.fixture
def tracks(tmp_path):
    return Tracks(tmp_path)


def test_skipped_frames_get_rows_and_every_camera_a_file(tracks):
    tracks.walk(1, 7, range(1, 22, 5))
    final, _ = tracks.rows()
    assert final.tolist() == [[frame, 7, 200 + frame, 100, 50, 100, 1, -1, -1, -1] for frame in range(1, 22)]
    assert (tracks.folder / "empty.txt").read_text() == ""


def test_corrections_change_the_final_ids_and_not_the_first(tracks):
    for track in (1, 2, 3):
        tracks.walk(track, track, range(200 * track, 200 * track + 11, 5), left=-190 * track + 200)
    tracks.tell(Reassign, 3, 2, previous=3)
    tracks.tell(Merge, 2, 2, into=1, confidence=1)
    final, first = tracks.rows()
    assert set(final[:, 1]) == {1}
    assert set(first[:, 1]) == {1, 2, 3}
    assert len(set(final[:, 0])) == len(final) == len(first)


def test_first_ids_reach_back_only_so_far_from_the_announcement(tracks):
    tracks.walk(1, 1, range(1, 62, 5), announced=4)
    final, first = tracks.rows()
    assert (final[0, 0], first[0, 0]) == (1, 25)


def test_a_cut_voids_the_rows_after_it(tracks):
    tracks.walk(1, 1, range(1, 62, 5))
    tracks.tell(Leave, 1, 1, until=3.1)
    assert 31 <= tracks.rows()[0][-1, 0] <= 33


@pytest.mark.parametrize(("left", "filled"), [(200, True), (-40, False)])
def test_a_gap_is_filled_unless_it_was_at_the_edge(tracks, left, filled):
    tracks.walk(1, 1, [1, 6], left=left)
    tracks.walk(2, 1, [46, 51], left=left)
    assert (25 in tracks.rows()[0][:, 0]) == filled


def test_frames_go_on_counting_when_a_worker_starts_again(tracks):
    tracks.walk(1, 1, range(1, 21))
    tracks.walk(2, 1, range(1, 21), start=100)
    assert tracks.rows()[0][:, 0].tolist() == list(range(1, 41))
