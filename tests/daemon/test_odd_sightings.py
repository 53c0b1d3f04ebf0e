"""Messages that pass the wire's checks and make no sense must not bring the matcher down."""

import numpy as np

from reidstream.errors import InputError
from reidstream.matcher.identifier import Identifier
from reidstream.metric import Model
from reidstream.networks import METRIC
from reidstream.settings.matching import Matching
from reidstream.wire.messages import encode, read_sightings
from reidstream.wire.sightings import Point, Sample, Sightings


def odd_sightings(chance, now, looks):
    """Mostly plausible, so that people are announced and matched, with every field now and then at an extreme."""

    def usually(value, *extremes):
        return value if chance.random() < 0.9 else extremes[chance.integers(len(extremes))]

    def when():
        return usually(now, now - 0.1, now - 100, now + 4, 0, -1e11)

    def box(track):
        plausible = (50 * track + now % 40, 20, 50 * track + now % 40 + 30, 120)
        return usually(plausible, (0, 0, 0, 0), (90, 90, 10, 10), (-8192, -8192, 16384, 16384), (5, 5, 5, 5 + 1e-9))

    def tracks(most):
        return chance.integers(4, size=chance.integers(most + 1)).tolist()

    def descriptor(track):
        return usually(looks[track], looks[0] * 0, looks[0] * 0 + 65504, -looks[track]).astype("<f2").tobytes()

    points = [
        Point(t, usually(int(now), 0, 2**52), when(), box(t), usually(0.9, 0), usually(False, True)) for t in tracks(6)
    ]
    samples = [Sample(t, when(), descriptor(t), usually(1, 0), usually(False, True)) for t in tracks(3)]
    return Sightings(when(), usually((640, 480), (1, 1), (8192, 1)), points, samples, usually([], tracks(3)))


def test_the_identifier_takes_or_refuses_any_valid_message():
    chance, model = np.random.default_rng(0), Model.load(METRIC)
    identifier, looks, events = Identifier(model, Matching()), chance.random((4, model.width)) / 10, []
    for step in range(400):
        sightings = read_sightings(encode(odd_sightings(chance, 1e9 + step / 8, looks)))
        try:
            events += identifier.observe(f"camera {step % 3}", sightings)
        except InputError:
            continue
        identifier.take_changes()
    events += identifier.finish(1e9 + 100)
    assert {type(event).__name__ for event in events} >= {"Appear", "Match", "Leave"}
