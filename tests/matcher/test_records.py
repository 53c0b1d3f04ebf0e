from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from msgspec import msgpack

from reidstream.errors import InputError
from reidstream.events import Leave
from reidstream.matcher.records import read_lessons
from reidstream.metric import Model
from tests.matcher.cast import Play, model, visit


def test_people_keep_their_ids_over_a_kill_and_open_tracks_are_ended():
    first, second = visit(1, "a", 1, seconds=60), visit(1, "b", 70)
    killed = Play().walk(first, until=40)
    play = Play(killed.stored()).walk(second)
    assert isinstance(leave := play.events[0], Leave)
    assert leave.track == first.track < second.track
    assert leave.until > 24
    assert play.announcement(second).person == killed.people[first.track]


def test_another_metric_keeps_the_gallery_and_other_features_keep_only_the_counters():
    records = Play().walk(visit(1, "a", 1)).stored()
    heavier = Model([replace(part, weight=2 * part.weight) for part in model().parts], 0, model().embedder)
    second = visit(1, "b", 20)
    assert Play(records, heavier).walk(second).people[second.track] == 1

    play = Play(records, Model(model().parts[:1], 0, model().embedder))
    second = visit(1, "b", 20)
    second.descriptors = second.descriptors[:, : model().parts[0].columns.stop]
    assert play.identifier.gallery_emptied
    assert play.walk(second).people[second.track] == 2
    assert "track/1" not in play.stored()


def test_nothing_of_a_forgotten_person_is_stored_even_if_they_came_often():
    play = Play().walk(*(visit(1, "a", 1 + 100 * round_) for round_ in range(30)))
    assert any(key.startswith("lesson/") for key in play.stored())
    for person in set(play.people.values()):
        play.identifier.forget(person)
    assert sorted(play.stored()) == ["camera/a", "header"]
    assert not msgpack.decode(play.stored()["camera/a"])["biases"]


def test_lessons_expire():
    play = Play(keep_pairs_seconds=500).walk(visit(1, "a", 1))
    play.identifier.advance(100)
    assert len(read_lessons(play.stored(), model().fingerprint)) == 1
    play.identifier.advance(600)
    assert not read_lessons(play.stored(), model().fingerprint)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"header": msgpack.encode({"version": 2})}, "version 2"), ({"track/1": b"\xc1"}, "damaged")],
)
def test_records_that_cannot_be_read_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        Play(Play().walk(visit(1, "a", 1)).stored() | change)


def test_records_of_version_1_open_whole():
    """The file holds made-up people, and is never written again: every release must read it."""
    records = msgpack.decode(Path(__file__).with_name("records-1.msgpack").read_bytes())
    its_model = copy(model())  # Stands in for the one that wrote them, whichever embedder is packaged now.
    its_model.fingerprint = msgpack.decode(records["header"])["fingerprint"]
    play = Play(records, its_model)
    assert play.identifier.gallery_size == 5
    assert [link.overlap for link in play.identifier.links()] == [True, True]
    assert read_lessons(play.records, its_model.fingerprint)
    stored_look = np.frombuffer(msgpack.decode(records["track/9"])[-1], "<f2")
    again = replace(visit(4, "west", 50), descriptors=[stored_look] * 11)
    assert play.walk(again).people[again.track] == 5
