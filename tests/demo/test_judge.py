import numpy as np
import pytest

from reidstream.demo.judge import Judge
from reidstream.events import Appear, Match, Merge, Reassign, Why

LEFTS = {1: 0, 2: 100, "nobody": 300}


@pytest.fixture
def judge():
    """Walkers 1 and 2 stand still, and tracks 1 and 2 have been announced on them as persons 1 and 2."""
    judge = Judge(
        {"hall": np.array([[1, walker, LEFTS[walker], 0, LEFTS[walker] + 40, 90, 1] for walker in (1, 2)])}, 10
    )
    for number in (1, 2):
        assert judge.take(Appear(**about(number, number, walker=number)), 0) is None
    return judge


def about(person, track, walker):
    return {
        "time": 0,
        "since": 0,
        "camera": "hall",
        "person": person,
        "track": track,
        "box": (LEFTS[walker], 0, 40, 90),
    }


def match(*who):
    return Match(**about(*who), last_camera="hall", last_track=1, last_seen=0, confidence=1, why=Why(0, 0, 0))


def test_a_match_is_right_only_on_the_walker_who_first_had_the_id(judge):
    assert [judge.take(match(1, track, walker), 0) for track, walker in enumerate(LEFTS, 3)] == [True, False, False]
    assert (judge.right, judge.wrong, judge.people, judge.followed) == (1, 2, 2, 0)


def test_a_correction_mends_the_ids_and_the_wrong_match_still_counts(judge):
    judge.take(match(1, 3, 2), 0)
    assert judge.take(Reassign(**about(2, 3, 2), previous=1), 0)
    assert (judge.right, judge.wrong, judge.people, judge.followed) == (1, 1, 2, 2)


def test_merges_are_judged(judge):
    judge.take(Appear(**about(3, 3, 1)), 0)
    assert (judge.people, judge.followed) == (3, 1)
    assert judge.take(Merge(**about(3, 3, 1), into=1, confidence=1), 0)
    assert (judge.people, judge.followed) == (2, 2)
    assert judge.take(Merge(**about(2, 2, 2), into=1, confidence=1), 0) is False
    assert (judge.people, judge.followed) == (1, 0)


def test_a_match_with_someone_from_an_earlier_run_is_not_counted(judge):
    assert judge.take(match(77, 3, 1), 0) is None
    assert judge.right == judge.wrong == 0
