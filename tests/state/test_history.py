import json
import math
import os
import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from reidstream.errors import InputError
from reidstream.events import Appear, Leave, Merge, Reassign
from reidstream.outputs.journal import OutputError
from reidstream.state import queries, read_records
from reidstream.state.database import PAGE_BYTES, Database
from tests.state.staging import Stage, about, figure, holders, jpeg, sample
from tests.support.processes import events_in, reidstream


def rows(folder, sql):
    with closing(Database.to_read(folder)) as database, database.reading() as connection:
        return connection.execute(sql).fetchall()


def stored_events(folder):
    return [json.loads(body) for (body,) in rows(folder, "SELECT body FROM events ORDER BY seq")]


def test_events_and_records_outlive_a_run(tmp_path):
    with Stage(tmp_path) as stage:
        told = stage.visit(1)
    with Stage(tmp_path) as stage:
        assert stage.publisher.newest_time == told[-1]["time"]
        told += stage.visit(2)
        stage.publish(changes={"kept": b"1", "dropped": b"2"})
        stage.publish(changes={"dropped": None})
        records = read_records(tmp_path)
    assert (records["kept"], "dropped" in records) == (b"1", False)
    assert stored_events(tmp_path) == told
    assert [event["seq"] for event in told] == [1, 2, 3, 4]


@pytest.mark.parametrize("seed", range(3))
def test_visits_are_what_replaying_the_events_gives(tmp_path, seed):
    chance, owners, merged = random.Random(seed), {}, {}
    with Stage(tmp_path) as stage:
        for step in range(1, 120):
            people = sorted(set(owners.values()))
            kind = chance.choice(["appear", "appear", "merge", "reassign"]) if len(people) > 1 else "appear"
            if kind == "appear":
                owners[step] = step
                stage.publish(Appear(**about(step, step, since=float(step))))
                continue
            track = chance.choice(list(owners))
            old, new = owners[track], chance.choice([person for person in people if person != owners[track]])
            if kind == "merge":
                stage.publish(Merge(**about(old, track, time=step), into=new, confidence=1))
                owners = {track: new if person == old else person for track, person in owners.items()}
                merged = {alias: new if person == old else person for alias, person in merged.items()} | {old: new}
            else:
                stage.publish(Reassign(**about(new, track, time=step), previous=old))
                owners[track] = new
    assert dict(rows(tmp_path, "SELECT track, person FROM visits")) == owners
    assert dict(rows(tmp_path, "SELECT alias, person FROM aliases")) == merged
    assert dict(rows(tmp_path, "SELECT * FROM people")) == {person: track for track, person in owners.items()}


def test_a_cut_track_keeps_nothing_of_whoever_it_jumped_to(tmp_path):
    with Stage(tmp_path) as stage:
        stage.publish(Appear(**about(1, 1)), samples=[sample(1, 0, looks=1, quality=0.5)])
        stage.publish(samples=[sample(1, time, looks=2) for time in (4, 5, 6)])
        assert rows(tmp_path, "SELECT thumbnail FROM looks") == [(jpeg(figure(2)),)]
        stage.publish(Leave(**about(1, 1, time=7), until=3))
        stage.publish(Appear(**about(1, 2, "till")), samples=[sample(2, 0, looks=1, quality=0.5)])
    assert rows(tmp_path, "SELECT thumbnail FROM looks") == [(jpeg(figure(1)),)] * 2
    cut, pure = (sketch[20:] for (sketch,) in rows(tmp_path, "SELECT sketches FROM blocks"))
    assert cut == pure


def test_what_is_too_old_is_really_deleted(tmp_path):
    old, young = os.urandom(3000), os.urandom(3000)
    with Stage(tmp_path, state={"keep_days": 1}) as stage:
        stage.visit(1, since=0, thumbnail=old)
        kept = stage.visit(2, since=1000, thumbnail=young)
        assert holders(tmp_path, old)
        stage.time = 86_400 + 500
        stage.publish()
        stage.publish()
        assert not holders(tmp_path, old)
        assert holders(tmp_path, young)
    assert stored_events(tmp_path) == kept
    assert rows(tmp_path, "SELECT person FROM people") == [(2,)]


def test_retention_is_limited_by_default_and_numbers_go_on(tmp_path):
    with Stage(tmp_path) as stage:
        stage.visit(1)
        stage.time = 8 * 86_400
        stage.publish()
    assert stored_events(tmp_path) == []
    with Stage(tmp_path) as stage:
        assert stage.visit(2)[0]["seq"] == 3


def test_the_oldest_history_makes_room_within_the_size_limit(tmp_path):
    with Stage(tmp_path, state={"most_megabytes": 16}) as stage:
        for first in range(1, 1000, 20):
            events = [Appear(**about(n, n, since=float(n))) for n in range(first, first + 20)]
            events += [Leave(**about(e.person, e.track, since=e.since), until=e.since) for e in events]
            stage.publish(*events, samples=[sample(e.track, e.since, 1, thumbnail=bytes(20_000)) for e in events[:20]])
    assert (tmp_path / "state.db").stat().st_size <= 16e6
    people = [person for (person,) in rows(tmp_path, "SELECT person FROM visits ORDER BY since")]
    assert 300 < len(people) < 800
    assert people == list(range(people[0], 1001))


def test_thumbnails_can_be_turned_off(tmp_path):
    picture = os.urandom(3000)
    with Stage(tmp_path, state={"thumbnails": False}) as stage:
        assert not stage.publisher.wants_thumbnails
        stage.visit(1, thumbnail=picture)
    assert not holders(tmp_path, picture)
    with closing(Database.to_read(tmp_path)) as database:
        assert not queries.journey(database, 1, 1, math.inf).visits[0].thumbnail


def test_files_are_private_whatever_the_umask(tmp_path):
    umask = os.umask(0)
    try:
        with Stage(tmp_path / "state") as stage:
            stage.visit(1)
            modes = {path.name: path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")}
    finally:
        os.umask(umask)
    assert {"state", "state.db", "state.db-wal", "stdout"} <= modes.keys()
    assert not any(modes.values())


def test_a_second_daemon_is_refused(tmp_path, nobody):
    with Stage(tmp_path) as stage:
        second = reidstream("run", nobody, "--state", tmp_path)
        assert stage.visit(1)[0]["seq"] == 1
    assert (second.returncode, second.stdout) == (2, "")
    assert "in use by another reidstream" in second.stderr


def test_a_backup_made_while_running_restores_without_reusing_numbers(tmp_path, two_views):
    state, backup = tmp_path / "state", tmp_path / "backup.db"
    with Stage(state) as stage, closing(sqlite3.connect(state / "state.db")) as connection:
        backed_up = stage.visit(900)
        connection.execute("VACUUM INTO ?", (str(backup),))
    lost = events_in(reidstream("run", two_views[0], "--state", state).stdout)
    shutil.copy(backup, state / "state.db")
    later = events_in(reidstream("run", two_views[0], "--state", state).stdout)
    assert stored_events(state) == backed_up + later
    assert later[0]["seq"] == lost[-1]["seq"] + 1
    for name in ("person", "track"):
        assert min(event.get(name, math.inf) for event in later) > max(event.get(name, 0) for event in lost) > 0


@pytest.mark.parametrize("offset", [0, PAGE_BYTES * 5])
def test_a_damaged_database_is_set_aside_untouched(tmp_path, caplog, offset):
    with Stage(tmp_path) as stage:
        stage.visit(1)
    with (tmp_path / "state.db").open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 8192)
    damaged = (tmp_path / "state.db").read_bytes()
    with Stage(tmp_path) as stage:
        assert stage.visit(2)[0]["seq"] == 3
    (aside,) = tmp_path.glob("damaged-*")
    assert (aside / "state.db").read_bytes() == damaged
    assert str(aside) in caplog.text
    erased = reidstream("forget", 2, "--state", tmp_path)
    assert erased.returncode == 1
    assert f"{aside} is a damaged database" in erased.stderr


def test_damage_in_a_large_database_stops_the_run_and_is_set_aside_by_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr("reidstream.state.folder.ALWAYS_CHECKED_BYTES", 0)
    with Stage(tmp_path) as stage:
        stage.visit(1)
    ((page,),) = rows(tmp_path, "SELECT rootpage FROM sqlite_schema WHERE name = 'events_by_person'")
    with (tmp_path / "state.db").open("r+b") as file:
        file.seek(PAGE_BYTES * (page - 1))
        file.write(b"\xff" * PAGE_BYTES)
    with Stage(tmp_path) as stage, pytest.raises(OutputError, match="is damaged"):
        stage.visit(2)
    with Stage(tmp_path) as stage:
        assert stage.visit(2)[0]["seq"] == 3
    assert len(list(tmp_path.glob("damaged-*"))) == 1


def test_a_later_format_is_refused_and_left_alone(tmp_path):
    Stage(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "state.db")) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = (tmp_path / "state.db").read_bytes()
    with pytest.raises(InputError, match="format version 99"):
        Stage(tmp_path)
    assert (tmp_path / "state.db").read_bytes() == before


def test_a_file_is_no_state_folder(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match="it is not a folder"):
        Stage(tmp_path / "file")
