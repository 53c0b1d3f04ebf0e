from reidstream.events import Appear, Leave, Match
from tests.matcher.cast import Play, visit


def tangled_around(time):
    def change(sightings):
        for point in sightings.points:
            point.tangled = abs(point.time - time) < 1

    return change


def crossing():
    """Two walk toward each other and meet at 7 s, where their tracks change places."""
    east = visit(1, "a", 1, seconds=16, feet=((100, 500), (1500, 500)))
    west = visit(2, "a", 1, seconds=16, feet=((1150, 500), (-250, 500)))
    east.descriptors[6:], west.descriptors[6:] = west.descriptors[6:].copy(), east.descriptors[6:].copy()
    return east, west


def test_tracks_that_change_places_are_cut_and_go_on_with_the_right_people():
    east, west = crossing()
    play = Play().walk(east, west, change=tangled_around(7))
    untils = {leave.track: leave.until for leave in play.of_type(Leave)}
    assert 6 <= untils[east.track] <= 8.5
    assert 6 <= untils[west.track] <= 8.5
    tails = sorted(play.of_type(Match), key=lambda match: match.box[0])
    assert [match.last_track for match in tails] == [east.track, west.track]
    assert all(match.since > untils[match.last_track] - 1 for match in tails)


def test_a_crossing_that_went_well_is_left_alone():
    east = visit(1, "a", 1, seconds=16, feet=((100, 500), (1500, 500)))
    west = visit(2, "a", 1, seconds=16, feet=((1150, 500), (-250, 500)))
    play = Play().walk(east, west, change=tangled_around(7))
    assert [type(event) for event in play.events] == [Appear, Appear, Leave, Leave]


def test_a_track_that_ran_on_with_someone_else_makes_way_for_its_person():
    old = visit(1, "a", 1, seconds=12)
    old.descriptors = old.descriptors[:6]
    new = visit(1, "a", 9, feet=((800, 520), (300, 520)))
    play = Play().walk(old, new, change=tangled_around(8))
    assert play.same(old, new)
    assert next(leave.until for leave in play.of_type(Leave) if leave.track == old.track) <= 9.001
