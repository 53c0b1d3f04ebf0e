import json
import random
import shutil
import sqlite3
from contextlib import closing

import msgspec
import numpy as np
import pytest

from reidstream.events import Appear, Merge, Reassign
from reidstream.matcher.records import read_lessons
from reidstream.state import read_records
from reidstream.state.database import PAGE_BYTES, Database, StateError, store_record
from reidstream.state.forgetting import Forget, Forgotten
from reidstream.state.offline import forget_in
from reidstream.state.sketches import SKETCH
from tests.state.staging import Stage, about, holders, model
from tests.state.test_history import rows, stored_events
from tests.support.processes import free_port, listening, reidstream, wait_until


def forget(*arguments):
    return reidstream("forget", *arguments)


def long_strings(value):
    if isinstance(value, bytes) and len(value) > 200:
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from long_strings(item)


def traces_of(folder, person):
    """The person's stored thumbnails, sketches, gallery descriptors and training pairs, by kind."""
    tracks = {track for (track,) in rows(folder, f"SELECT track FROM visits WHERE person = {person}")}
    sketches = np.frombuffer(b"".join(block for (block,) in rows(folder, "SELECT sketches FROM blocks")), SKETCH)
    records = read_records(folder)
    views = [
        view for lesson in read_lessons(records, model().fingerprint) for view in lesson.views if view.person == person
    ]
    gallery = [msgspec.msgpack.decode(records[key]) for track in tracks if (key := f"track/{track}") in records]
    return {
        # The start of every JPEG is the same tables, and much of a colour histogram is zeros.
        "thumbnails": [
            one[700:] for track, one in rows(folder, "SELECT track, thumbnail FROM looks") if track in tracks
        ],
        "sketches": [sketch["point"].tobytes() for sketch in sketches if sketch["track"] in tracks],
        "gallery": [descriptor[:512] for descriptor in long_strings(gallery)],
        "pairs": [descriptor[:512] for descriptor in long_strings(msgspec.to_builtins(views, builtin_types=[bytes]))],
    }


@pytest.mark.parametrize("running", [False, True])
def test_no_file_holds_a_forgotten_persons_features_or_thumbnails(pets_state, tmp_path, daemon, running):
    state = shutil.copytree(pets_state, tmp_path / "state")
    if running:
        port = free_port()
        matcher = daemon("matcher", "--workers", port, "--state", state)
        wait_until(lambda: listening(port), lambda: matcher.log)
    people = [person for (person,) in rows(state, "SELECT person FROM visits GROUP BY person ORDER BY count(*) DESC")]
    traces = {person: traces_of(state, person) for person in people}
    person, bystander = [person for person in people if all(traces[person].values())][:2]
    assert all(holders(state, trace) for kind in traces[person].values() for trace in kind)

    erased = forget(person, "--state", state)

    assert (erased.returncode, erased.stderr) == (0, "")
    for kind, found in traces[person].items():
        assert [name for trace in found for name in holders(state, trace)] == [], kind
    assert person not in {event.get(name) for event in stored_events(state) for name in ("person", "into", "from")}
    for kind in ("thumbnails", "sketches", "gallery"):
        assert all(holders(state, trace) for trace in traces[bystander][kind]), kind


def test_no_copy_is_left_however_the_pages_have_been_shuffled(tmp_path):
    """`secure_delete` alone fails this: rebalancing strands parts of rows in pages that stay in use."""
    chance, dropped, held = random.Random(1), [], {}
    with closing(Database(tmp_path / "state.db", writable=True)) as database:
        for _ in range(20):
            with database.writing(durable=False) as connection:
                for key in map(str, chance.choices(range(500), k=200)):
                    dropped += filter(None, [held.get(key)])
                    size = chance.choice([0, 40, 100, 300, 700, 1900, PAGE_BYTES - 4, 5000])
                    held[key] = chance.randbytes(size) or None
                    store_record(connection, key, held[key])
        assert database.empty_log()
        content = b"".join(path.read_bytes() for path in tmp_path.glob("state.db*"))
    windows = np.ndarray(len(content) - 7, "u8", content, strides=1)

    def found(secrets):
        return np.isin(np.frombuffer(b"".join(secret[:8] for secret in secrets), "u8"), windows[windows != 0])

    assert not found(dropped).any()
    assert found(filter(None, held.values())).mean() > 0.9  # The rest lie across two pages.


def test_the_log_of_a_running_daemon_is_emptied_too(tmp_path):
    picture = random.Random(1).randbytes(3000)
    with Stage(tmp_path) as stage:
        stage.visit(1, thumbnail=picture)
        assert holders(tmp_path, picture) == ["state.db-wal"]
        assert forget_in(tmp_path, Forget(person=1)) == Forgotten(visits=1, events=2)
        assert holders(tmp_path, picture) == []


def test_forgetting_follows_corrections(tmp_path):
    with Stage(tmp_path) as stage:
        stage.publish(*(Appear(**about(number, number)) for number in (1, 2, 3, 4)))
        stage.publish(Merge(**about(2, 2), into=1, confidence=1), Reassign(**about(1, 3), previous=3))
    assert forget(2, "--state", tmp_path).stdout == "Erased 3 visits and 5 events.\n"
    assert [event["person"] for event in stored_events(tmp_path)] == [4]


def test_forgetting_everything_before_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr("reidstream.state.erasure.BATCH", 7)
    with Stage(tmp_path) as stage:
        for number in range(30):
            stage.visit(1 + number % 3, since=number, seconds=0.5)
    assert forget_in(tmp_path, Forget(before=20)) == Forgotten(visits=20, events=40)
    assert rows(tmp_path, "SELECT min(since), count(*) FROM visits JOIN looks USING (track)") == [(20, 10)]
    assert forget_in(tmp_path, Forget(before=1e10)).visits == 10
    for table in ("events", "visits", "people", "looks", "blocks"):
        assert rows(tmp_path, f"SELECT * FROM {table}") == []


def test_forgetting_everything_empties_the_gallery_and_the_pairs(pets_state, tmp_path):
    state = shutil.copytree(pets_state, tmp_path / "state")
    assert {"track", "lesson"} <= {key.partition("/")[0] for key in read_records(state)}
    assert forget("--before", "2999-01-01", "--state", state).returncode == 0
    assert not {"track", "lesson"} & {key.partition("/")[0] for key in read_records(state)}
    assert json.loads(reidstream("export", "--format", "json", "--state", state).stdout) == []


def test_a_reader_that_keeps_old_copies_alive_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr("reidstream.state.forgetting.READERS_FINISH_SECONDS", 0)
    with Stage(tmp_path) as stage:
        stage.visit(1)
    with closing(sqlite3.connect(tmp_path / "state.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM looks").fetchall()
        with pytest.raises(StateError, match="keeps old copies alive"):
            forget_in(tmp_path, Forget(person=1))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "either a person's id or --before"),
        ([1, "--before", 5], "either a person's id or --before"),
        ([7], "there is no person 7"),
        (["--before", "01/02/2026"], "is not a time"),
    ],
)
def test_a_bad_order_erases_nothing(tmp_path, arguments, cause):
    with Stage(tmp_path) as stage:
        told = stage.visit(1)
        refused = forget(*arguments, "--state", tmp_path)
    assert refused.returncode == 2
    assert cause in refused.stderr
    assert stored_events(tmp_path) == told


def test_a_folder_without_state_is_not_made_one(tmp_path):
    refused = forget(1, "--state", tmp_path / "mistyped")
    assert refused.returncode == 2
    assert "is not a state folder" in refused.stderr
    assert not list(tmp_path.iterdir())
