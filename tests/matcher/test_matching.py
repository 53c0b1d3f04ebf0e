import numpy as np
import pytest

from reidstream.errors import InputError
from reidstream.events import Appear, Leave, Match, Merge
from reidstream.matcher.identifier import Identifier
from reidstream.settings.matching import Link, Matching
from reidstream.wire.sightings import Point, Sample, Sightings
from tests.matcher.cast import Play, model, visit
from tools.simulation import SIZE, Tally, staff_in_uniform


def test_someone_who_walks_on_is_matched_and_the_match_says_why():
    first, second = visit(1, "a", 1), visit(1, "b", 20)
    play = Play().walk(first, second)
    assert [type(event) for event in play.events] == [Appear, Leave, Match, Leave]
    match = play.announcement(second)
    assert (match.person, match.last_camera, match.last_track, match.last_seen) == (1, "a", first.track, 9)
    assert match.time - match.since <= 1
    odds = match.why.appearance + match.why.time + match.why.place
    assert match.confidence == pytest.approx(1 / (1 + np.exp(-odds)), abs=0.005)


def test_strangers_are_new():
    play = Play().walk(*(visit(person, "ab"[person % 2], 1 + 10 * person) for person in range(12)))
    assert sorted(play.people.values()) == list(range(1, 13))


def test_two_in_one_picture_are_never_one_however_alike():
    left, right = visit(1, "b", 20, lane=250), visit(1, "b", 20, lane=700)
    play = Play().walk(visit(1, "a", 1), left, right)
    assert not play.same(left, right)


def test_newcomers_are_assigned_together():
    before = [visit(person, "a", 1, lane=220 * person) for person in (1, 2, 3)]
    after = [visit(person, "b", 20, lane=220 * (4 - person)) for person in (1, 2, 3)]
    play = Play().walk(*before, *after)
    assert [play.announcement(one).last_track for one in after] == [one.track for one in before]


def test_a_misleading_first_view_is_corrected_by_a_merge_into_the_older_id():
    first, second = visit(1, "a", 1), visit(1, "b", 20, seconds=16)
    second.descriptors = [*visit(2, "b", 20).descriptors[:3], *second.descriptors[3:]]
    play = Play().walk(first, second)
    assert isinstance(play.announcement(second), Appear)
    assert [(merge.person, merge.into) for merge in play.of_type(Merge)] == [(2, 1)]


def test_a_stated_walking_time_rules_out_a_quicker_match():
    for start, expected in ((15, False), (50, True)):
        first, second = visit(1, "a", 1), visit(1, "b", start)
        assert Play(links=(Link(("a", "b"), (30, 60)),)).walk(first, second).same(first, second) == expected


def test_staff_in_one_uniform_keep_apart():
    tally = Tally().run(Identifier(model(), Matching()), staff_in_uniform(model(), seed=1, rounds=8))
    assert len(tally.truth) == 8 * 7
    assert sum(not right for _, right in tally.matches) <= 2


def test_colour_carries_no_weight_in_grey_video():
    def appearance(grey, recolour):
        first, second = visit(1, "a", 1, grey=grey), visit(1, "b", 20, grey=grey)
        if recolour:
            colour = np.s_[:, model().parts[0].columns.stop :]
            second.descriptors[colour] = 0.05 * np.random.default_rng(0).random(second.descriptors[colour].shape)
        return Play().walk(first, second).announcement(second).why.appearance

    assert appearance(grey=True, recolour=True) == appearance(grey=True, recolour=False)
    assert appearance(grey=False, recolour=True) != appearance(grey=False, recolour=False)


def test_a_cameras_bias_is_learned_and_taken_away():
    cast = np.random.default_rng(99).standard_normal(model().width) / (2 * model().width) ** 0.5
    visits = [visit(person, "tinted", 1 + 10 * person) for person in range(40)]
    for one in visits:
        one.descriptors = one.descriptors + cast
    play = Play().walk(*visits)
    assert all(isinstance(play.announcement(one), Appear) for one in visits[10:])


def test_the_gallery_is_bounded_in_age_and_size():
    first, late = visit(1, "a", 1), visit(1, "b", 25)
    assert Play().walk(first, late).same(first, late)
    first, late = visit(1, "a", 1), visit(1, "b", 25)
    assert not Play(remember_seconds=10).walk(first, late).same(first, late)
    play = Play(most_people=5).walk(*(visit(person, "a", 1 + 10 * person) for person in range(12)))
    assert play.identifier.gallery_size == 5


def test_a_correction_does_not_put_off_anyones_expiry():
    old, other, recent = visit(1, "a", 1), visit(2, "a", 20), visit(3, "a", 80)
    play = Play(remember_seconds=100).walk(old, other, recent)
    play.identifier.unite(play.announcement(old), play.people[other.track], 90)
    play.identifier.advance(135)
    assert play.identifier.gallery_size == 1


@pytest.mark.parametrize("descriptor", [b"", b"\0\0" * 7, np.full(model().width, np.nan, "<f2").tobytes()], ids=len)
def test_a_descriptor_that_does_not_fit_is_refused_and_changes_nothing(descriptor):
    play = Play()
    before = dict(play.stored())
    sightings = Sightings(1, SIZE, [Point(1, 1, 1, (0, 0, 40, 100), 0.9)], [Sample(1, 1, descriptor, 1, False)])
    with pytest.raises(InputError, match="descriptor"):
        play.identifier.observe("a", sightings)
    assert play.stored() == before


def test_an_operators_word_stands():
    first, second, third = visit(1, "a", 1), visit(1, "b", 20), visit(2, "b", 30)
    play = Play().walk(first, second, third)
    play.events += play.identifier.detach(play.announcement(second), 40)
    play.events += play.identifier.unite(play.announcement(third), 1, 40)
    play.events += play.identifier.advance(50) + play.identifier.finish(60)
    assert play.same(first, third)
    assert not play.same(first, second)


def test_an_operator_cannot_unite_two_who_stood_side_by_side():
    left, right = visit(1, "a", 1, lane=250), visit(2, "a", 1, lane=700)
    play = Play().walk(left, right)
    with pytest.raises(InputError, match="together"):
        play.identifier.unite(play.announcement(right), play.people[left.track], 20)
