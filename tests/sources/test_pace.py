from types import SimpleNamespace

import pytest

from reidstream.worker.sources import pace


@pytest.fixture
def rest_after(monkeypatch):
    """The rest that follows many looks, each of so many seconds of work and of waiting for the processor."""
    now = SimpleNamespace(wall=100.0, work=0.0)
    monkeypatch.setattr(pace, "time", SimpleNamespace(monotonic=lambda: now.wall, thread_time=lambda: now.work))
    governor = pace.Pace()

    def rest_after(work, wait):
        for _ in range(50):
            governor.begin_look(arrived := now.wall)
            now.work += work
            now.wall += work + wait
            governor.end_look()
        return round(governor.next_look - arrived, 2)

    return rest_after


def test_the_rest_follows_the_wait_for_the_processor_and_not_the_work(rest_after):
    rests = [rest_after(work, wait) for work, wait in [(0.1, 0), (0.01, 0.05), (0.01, 60), (0.01, 0)]]
    assert rests == [0, 0.3, pace.LONGEST_REST_SECONDS, 0]
