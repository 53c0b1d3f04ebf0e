"""The command on real footage. The floors lie a few points under the figures in docs/accuracy.md, since another CPU
rounds the networks' sums differently, and one changed decision can move a score by five points."""

from collections import defaultdict

import pytest

from tests.support.needs import shared
from tests.support.processes import events_in, reidstream
from tools import scoring


def run(*arguments):
    done = reidstream("run", *arguments)
    assert done.returncode == 0, done.stderr
    return events_in(done.stdout)


@pytest.mark.parametrize(("name", "floor"), [("pets", 87), ("pets-apart", 82), ("terrace", 88), ("tud", 86)])
def test_idf1(name, floor, tmp_path):
    scene = shared(f"data/scenes/{name}")
    run(*scene.glob("*.mp4"), "--mot", tmp_path)
    assert scoring.score(scene, tmp_path).idf1 >= floor
    assert scoring.score(scene, tmp_path / "first").idf1 >= floor - 10


def test_no_id_spans_two_unrelated_scenes(tmp_path):
    videos = [video for name in ("pets", "terrace", "tud") for video in shared(f"data/scenes/{name}").glob("*.mp4")]
    run(*videos, "--mot", tmp_path)
    scenes = defaultdict(set)
    for video in videos:
        for person in set(scoring.read_rows(tmp_path / f"{video.stem}.txt")[:, 1]):
            scenes[person].add(video.parent.name)
    assert len(scenes) >= 24
    assert all(len(names) == 1 for names in scenes.values())


def test_cars_are_nobody():
    assert {event["type"] for event in run(shared("data/clips/cars.mp4"))} == {"camera"}
