import csv
import io
import json
import math
import random
import statistics
import time
from contextlib import closing
from itertools import groupby, pairwise

import pytest

from reidstream.errors import InputError
from reidstream.events import Leave
from reidstream.state.database import Database
from reidstream.state.export import FORMATS
from reidstream.state.history import History
from reidstream.state.tables import TABLES, Visits
from reidstream.state.times import parse_range, parse_time
from tests.state.staging import AWKWARD_NAMES, Stage, about
from tests.support.processes import reidstream


def exported(visits, table, form="json", since=-math.inf, before=math.inf):
    """`visits` are rows of person, camera, since and until."""
    with closing(Database.in_memory()) as database:
        leaves = [Leave(**about(p, n, camera, a, b), until=b) for n, (p, camera, a, b) in enumerate(visits)]
        History(database, keep_seconds=math.inf, most_bytes=math.inf, thumbnails=False).record(leaves, [], {})
        text = b"".join(FORMATS[form](TABLES[table](Visits(database, since, before)))).decode()
    return json.loads(text) if form == "json" else list(csv.DictReader(io.StringIO(text, newline="")))


def seconds_seen(visits):
    return len({(person, second) for person, _, since, until in visits for second in range(since, until)})


@pytest.mark.parametrize("seed", range(10))
def test_tables_agree_with_counting_by_hand(seed, monkeypatch):
    monkeypatch.setattr("reidstream.state.export.ROWS_AT_ONCE", 7)
    chance = random.Random(seed)
    starts = chance.sample(range(300), 60)
    stored = [(chance.randrange(8), chance.choice("cab"), at, at + chance.randrange(60)) for at in starts]
    visits = sorted((visit for visit in stored if 50 <= visit[2] < 250), key=lambda visit: visit[2])
    journeys = {person: [visit for visit in visits if visit[0] == person] for person, *_ in visits}
    tables = {table: exported(stored, table, since=50, before=250) for table in TABLES}

    columns = ("person", "camera", "since", "until", "dwell_seconds")
    assert [tuple(map(row.get, columns)) for row in tables["visits"]] == [(*v, v[3] - v[2]) for v in visits]
    assert tables["journeys"] == [
        {
            "person": person,
            "since": own[0][2],
            "until": max(visit[3] for visit in own),
            "span_seconds": max(visit[3] for visit in own) - own[0][2],
            "dwell_seconds": seconds_seen(own),
            "visits": len(own),
            "route": [camera for camera, _ in groupby(visit[1] for visit in own)],
        }
        for person, own in journeys.items()
    ]
    assert [row["camera"] for row in tables["visitors"]] == [None, "a", "b", "c"]
    for row in tables["visitors"]:
        own = [visit for visit in visits if row["camera"] in (None, visit[1])]
        dwell = sum(visit[3] - visit[2] for visit in own) if row["camera"] else seconds_seen(own)
        people = len({visit[0] for visit in own})
        assert (row["unique_visitors"], row["visits"], row["dwell_seconds"]) == (people, len(own), dwell)
        assert row["mean_dwell_seconds"] == pytest.approx(dwell / people, abs=0.001)
    walks = {}
    for left, came in (pair for own in journeys.values() for pair in pairwise(own)):
        if left[1] != came[1]:
            walks.setdefault((left[1], came[1]), []).append(max(came[2] - left[3], 0))
    assert [tuple(row.values()) for row in tables["flows"]] == [
        (*pair, len(walks[pair]), statistics.median(walks[pair])) for pair in sorted(walks)
    ]


def test_an_empty_range_gives_empty_tables():
    for form in FORMATS:
        assert [len(exported([], table, form)) for table in TABLES] == [0, 0, 1, 0]


def test_a_cameras_name_stays_text_in_a_spreadsheet():
    names = [*AWKWARD_NAMES, "+a", " -a", "@a", 'gate, "north"', "Tür"]
    visits = [(1, name, 1_800_000_000.25 + n, 1_800_000_001 + n) for n, name in enumerate(names)]
    as_text = [f"'{name}" if name.strip()[0] in "=+-@" else name for name in names]
    rows = exported(visits, "visits", "csv")
    assert [row["camera"] for row in rows] == as_text
    assert (rows[0]["since"], rows[0]["dwell_seconds"]) == ("2027-01-15T08:00:00.250Z", "0.75")
    assert exported(visits[1:3], "journeys", "csv")[0]["route"] == "'=1+1 > a/#"
    assert {row["to_camera"] for row in exported(visits, "flows", "csv")} == set(as_text[1:])
    assert [row["camera"] for row in exported(visits, "visits")] == names


def test_the_command_exports_while_the_daemon_runs(tmp_path):
    state, file = tmp_path / "state", tmp_path / "flows.json"
    (tmp_path / "site.toml").write_text('[state]\nfolder = "state"\n')
    with Stage(state) as stage:
        stage.visit(1, "door", since=10)
        stage.visit(1, "till", since=20)
        printed = reidstream("export", "--config", tmp_path / "site.toml", "--since", 15).stdout
        assert reidstream("export", "flows", "--state", state, "--output", file).returncode == 0
    assert [row["camera"] for row in csv.DictReader(io.StringIO(printed))] == ["till"]
    assert json.loads(file.read_text()) == [
        {"from_camera": "door", "to_camera": "till", "crossings": 1, "median_walk_seconds": 8}
    ]
    assert file.stat().st_mode & 0o077 == 0
    for output, cause in (("/dev/full", "No space left"), (state / "state.db", "is in the state folder")):
        refused = reidstream("export", "--state", state, "--output", output)
        assert (refused.returncode, cause in refused.stderr) == (2, True)


@pytest.fixture
def in_berlin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    "text", ["2027-01-15T08:00:00Z", "2027-01-15t08:00z", " 2027-01-15 09:00 ", "2027-01-15T10:00+02:00", "1800000000"]
)
def test_spellings_of_one_time(in_berlin, text):
    assert parse_time(text) == 1_800_000_000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2027", "is not a time"),
        ("", "is not a time"),
        ("nan", "is not a time"),
        ("0001-01-01", "is not a time"),
        ("20270115", "could be a date or seconds"),
        ("1800000000000", "not milliseconds"),
        ("2026-10-25T02:30", "the clocks changed"),
    ],
)
def test_a_doubtful_time_is_refused(in_berlin, text, cause):
    with pytest.raises(InputError, match=cause):
        parse_time(text)


def test_a_backward_range_is_refused():
    with pytest.raises(InputError, match="the range is empty"):
        parse_range("20", "10")
