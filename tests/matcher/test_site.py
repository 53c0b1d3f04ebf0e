"""What is learned of a site: overlaps, walking times and zones."""

import numpy as np
import pytest

from reidstream.demo.world import View
from reidstream.matcher import ground
from reidstream.matcher.identifier import Identifier
from reidstream.settings.matching import Matching
from reidstream.wire.sightings import Point, Sample, Sightings
from tests.matcher.cast import Play, model, visit


def box(view, spot, height=1.75):
    (feet, head), _ = view.project(np.array([[*spot, 0], [*spot, height]]))
    half = (feet[1] - head[1]) / 5
    return float(feet[0] - half), float(head[1]), float(feet[0] + half), float(feet[1])


def places(view, spots, random, height):
    left, top, right, bottom = np.array([box(view, spot, height) for spot in spots]).T
    rows = np.column_stack([(left + right) / 2 - 320, bottom - 180, np.full(len(spots), 640)]) / (bottom - top)[:, None]
    return rows * random.normal(1, 0.03, (len(rows), 1)) + random.normal(0, 0.02, rows.shape)


def some_walk(random, steps=12):
    return np.linspace(
        (random.uniform(-3, -1), random.uniform(1, 6)), (random.uniform(1, 3), random.uniform(1, 6)), steps
    )


def some_view(random):
    x = random.uniform(-4, 4)
    return View("", x, z=random.uniform(1.9, 4), turn=-6 * x, tilt=random.uniform(8, 22))


@pytest.mark.parametrize("seed", range(10))
def test_a_mapping_is_found_despite_false_witnesses_and_tells_neighbours_apart(seed):
    random = np.random.default_rng(seed)
    views = some_view(random), some_view(random)

    def rows(first, second):
        height = random.uniform(1.55, 1.95)
        return np.hstack([places(views[0], first, random, height), places(views[1], second, random, height)])

    true = [rows(walk := some_walk(random), walk) for _ in range(6)]
    false = [rows(some_walk(random), some_walk(random)[::-1]) for _ in range(3)]
    mapping = ground.fit(np.vstack(false + true), np.repeat(np.arange(9), 12), np.full(9, 0.9), None)
    walk = some_walk(random)
    together, apart = rows(walk, walk), rows(walk, walk + np.array([1.5, 0]))
    assert mapping.odds(together[:, :3], together[:, 3:]).mean() > 3
    assert mapping.odds(apart[:, :3], apart[:, 3:]).mean() < 0


@pytest.mark.parametrize("seed", range(10))
def test_unrelated_walks_give_no_mapping(seed):
    random = np.random.default_rng(seed)
    views = some_view(random), some_view(random)
    sides = [
        np.vstack([places(view, some_walk(random, 40)[random.integers(20) :][:12], random, 1.75) for _ in range(20)])
        for view in views
    ]
    assert ground.fit(np.hstack(sides), np.repeat(np.arange(20), 12), np.full(20, 0.9), None) is None


def walk_past(identifier, views, people):
    """One after another, each for six seconds. Returns what place said of each one's second announcement."""
    odds = []
    for person in people:
        events, looks = [], {view.name: visit(person, view.name, 0).descriptors for view in views}
        for step, spot in enumerate(some_walk(np.random.default_rng(person))):
            time = 8 * person + step / 2
            for view in views:
                samples = [Sample(person, time, looks[view.name][step % 11].astype("<f2").tobytes(), 0.9, False)]
                points, ended = [Point(person, step, time, box(view, spot), 0.8)], [person] * (step == 11)
                events += identifier.observe(view.name, Sightings(time, view.size, points, samples, ended))
        odds.append(max((event.why.place for event in events if getattr(event, "why", None)), default=0))
    return odds


def test_an_overlap_is_learned_and_learned_anew_when_a_camera_is_turned():
    identifier, west = Identifier(model(), Matching()), View("west", -3, turn=20)
    before = walk_past(identifier, [west, View("east", 3, turn=-20)], range(10))
    assert before[0] == 0
    assert min(before[-3:]) > 1.5
    assert all(link.overlap for link in identifier.links())
    after = walk_past(identifier, [west, View("east", 3, turn=-5, tilt=22)], range(10, 26))
    assert after[0] <= 0
    assert min(after[-3:]) > 1.5


def test_walking_times_and_doors_are_learned():
    play = Play()
    for person in range(30):
        play.walk(visit(person, "a", 200 * person + 1), visit(person, "b", 200 * person + 49))
    (link,) = play.identifier.links()
    assert (link.source, link.target, link.overlap) == ("a", "b", False)
    assert link.seconds == pytest.approx(40, abs=6)

    def why(person, seconds, **more):
        second = visit(person, "b", 200 * person + 9 + seconds, **more)
        return play.walk(visit(person, "a", 200 * person + 1), second).announcement(second).why

    usual, early, other_door = why(30, 40), why(31, 5), why(32, 40, feet=((1200, 220), (600, 220)))
    assert usual.time > early.time + 1
    assert usual.place > other_door.place + 1
