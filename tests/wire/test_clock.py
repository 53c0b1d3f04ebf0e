from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reidstream.wire import clock

DELAYS = st.floats(0, 5)


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e9, 1e9), st.lists(st.tuples(DELAYS, DELAYS), min_size=1))
def test_the_offset_is_known_to_within_the_quickest_round_trip(offset, trips):
    remote = clock.RemoteClock()
    for sent, (there, back) in enumerate(trips):
        remote.learn(sent, sent + there + offset, sent + there + back)
    assert abs(remote.offset - offset) <= min(map(sum, trips)) + 1e-6


@pytest.mark.parametrize("step", [-30, 30])
def test_event_time_closes_on_a_stepped_clock_without_stepping(monkeypatch, step):
    now = SimpleNamespace(seconds=0.0, wall=1e9)
    fake = SimpleNamespace(monotonic=lambda: now.seconds, time=lambda: now.wall + now.seconds)
    monkeypatch.setattr(clock, "time", fake)
    events = clock.EventClock(None)
    now.wall += step
    for _ in range(700):
        before = events.now()
        events.steer()
        now.seconds += 1
        assert events.now() - before == pytest.approx(1, abs=clock.SLEW + 1e-5)
    assert events.now() == pytest.approx(fake.time(), abs=1e-3)


def test_event_time_never_starts_before_the_history():
    assert clock.EventClock(9e9).now() >= 9e9 - 1e-3
