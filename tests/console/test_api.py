import http.client
import json
import re
from contextlib import closing

import jsonschema
import pytest

from reidstream.console.api import Api
from reidstream.console.photo import MOST_BYTES
from reidstream.events import Camera, Merge, Reassign, Why
from tests.state.staging import Stage, about, figure, jpeg
from tests.support.needs import ROOT
from tests.support.processes import PATIENCE


@pytest.fixture
def stage():
    with Stage(console={}) as stage:
        yield stage


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """Five people, each at the door and then at the till."""
    with Stage(tmp_path_factory.mktemp("state"), console={}) as stage:
        stage.told = [
            event
            for camera, since in (("door", 10), ("till", 20))
            for person in range(101, 106)
            for event in stage.visit(person, camera, since)
        ]
        yield stage


def connect(stage):
    return closing(http.client.HTTPConnection("127.0.0.1", stage.port, timeout=PATIENCE))


def streamed(response):
    """Each event of a stream, checked against the id that it came with."""
    for line in response:
        if line.startswith(b"id: "):
            number = int(line[4:])
        elif line.startswith(b"data: "):
            event = json.loads(line[6:])
            assert event["seq"] == number
            yield event


def test_pages_of_events_matches_and_people_leave_nothing_out(busy):
    assert busy.request("/api/events?after=3&limit=5").json == busy.told[3:8]
    newest = busy.request("/api/matches?limit=2").json
    matches = newest + busy.request(f"/api/matches?before={newest[-1]['event']['seq']}").json
    assert [match["event"] for match in matches] == [event for event in busy.told if event["type"] == "match"][::-1]
    assert {(match["counterpart"]["camera"], match["visit"]["camera"]) for match in matches} == {("door", "till")}
    people = busy.request("/api/people?limit=2").json + busy.request("/api/people?before=20&before_person=104").json
    assert [journey["person"] for journey in people] == [105, 104, 103, 102, 101]


def test_a_journey_has_its_visits_and_their_pictures(busy):
    journey = busy.request("/api/people/103").json
    assert [(visit["camera"], visit["since"], visit["until"]) for visit in journey["visits"]] == [
        ("door", 10, 12),
        ("till", 20, 22),
    ]
    assert busy.request(f"/api/thumbnails/{journey['visits'][0]['track']}").body == jpeg(figure(103))
    assert busy.request("/api/people/103?before=20").json["visits"] == journey["visits"][:1]


def test_search_and_export(busy):
    hits = busy.request("/api/search?camera=till&limit=3", jpeg(figure(104))).json["hits"]
    assert (len(hits), hits[0]["person"], hits[0]["visit"]["camera"]) == (3, 104, "till")
    flows = busy.request("/api/export?table=flows")
    assert flows.body.splitlines()[1] == b'"door","till",5,8.0'
    assert flows.headers["Content-Disposition"] == 'attachment; filename="flows.csv"'


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/api/people/7", None, 404, "no person 7"),
        ("/api/people/abc", None, 400, "person"),
        (f"/api/people/{10**30}", None, 400, "person"),
        ("/api/people?limit=100000", None, 400, "limit"),
        ("/api/people?before=nan", None, 400, "before"),
        ("/api/events?afterr=3", None, 400, "afterr"),
        ("/api/stream?after=-1", None, 400, "after"),
        ("/api/view?camera=roof", None, 404, "no camera named 'roof'"),
        ("/api/export?since=soon", None, 400, "is not a time"),
        ("/api/search", b"not a picture", 400, "not a JPEG"),
        ("/api/same", {"person": 101, "into": 101}, 400, "already"),
        ("/api/same", {"person": 101, "into": 7}, 404, "no person 7"),
        ("/api/not-same", {"track": 7}, 404, "no track 7"),
        ("/api/forget", {}, 400, "either"),
        ("/api/forget", b'{"\xff": 1}', 400, ""),
        ("/api/forget", b" " * 2000, 413, "larger than"),
        ("/api/forget", None, 405, "Not Allowed"),
        ("/api/nothing", None, 404, "Not Found"),
    ],
)
def test_a_bad_request_is_told_its_cause_and_changes_nothing(busy, path, body, status, cause):
    answer = busy.request(path, body)
    assert (answer.status, cause in answer.json["error"]) == (status, True), answer.body
    assert busy.request("/api/events").json == busy.told


def test_an_upload_is_limited_whether_or_not_it_says_its_size(busy):
    with connect(busy) as connection:
        connection.request("POST", "/api/search", headers={"Content-Length": MOST_BYTES + 1})
        assert connection.getresponse().status == 413
    with connect(busy) as connection:
        connection.request("POST", "/api/search", iter([bytes(MOST_BYTES), b"!"]))
        assert connection.getresponse().status == 413


def test_corrections_reach_visits_that_the_gallery_no_longer_holds(stage):
    stage.identifier._memory.last_person = 102
    stage.visit(101)
    track = stage.visit(102)[0]["track"]
    (merge,) = stage.request("/api/same", {"person": 102, "into": 101}).json
    assert merge.items() >= {"type": "merge", "seq": 5, "person": 102, "into": 101}.items()
    assert stage.request("/api/people/102").json.items() >= {"person": 101, "total": 2}.items()
    (reassign,) = stage.request("/api/not-same", {"track": track}).json
    assert reassign.items() >= {"type": "reassign", "track": track, "from": 101}.items()
    assert stage.request(f"/api/people/{reassign['person']}").json["visits"][0]["track"] == track
    assert "the only visit" in stage.request("/api/not-same", {"track": track}).json["error"]
    assert stage.request("/api/forget", {"person": reassign["person"]}).json["visits"] == 1
    assert stage.request(f"/api/thumbnails/{track}").status == 404


def test_a_stream_begins_now_or_resumes_and_ends_with_the_run(stage):
    told = stage.visit(1) + stage.visit(2)
    with connect(stage) as fresh, connect(stage) as resuming:
        fresh.request("GET", "/api/stream")
        resuming.request("GET", "/api/stream?after=0", headers={"Last-Event-ID": "3"})
        streams = [streamed(connection.getresponse()) for connection in (fresh, resuming)]
        told += stage.visit(3)
        assert next(streams[0]) == told[4]
        stage.close()
        assert (list(streams[0]), list(streams[1])) == (told[5:], told[3:])


def test_a_stream_that_nobody_reads_holds_up_nobody(stage):
    with connect(stage) as idle:
        idle.request("GET", "/api/stream")
        stream = streamed(idle.getresponse())
        told = stage.publish(*(Camera(time=1, camera="c" * 2000, state="up") for _ in range(5000)))
        assert stage.request("/api/status").json["seq"] == 5000
        assert [next(stream) for _ in told] == told


def test_health_fails_only_when_the_matcher_has_stalled(stage):
    stage.statuses = []
    assert stage.request("/healthz").status == 200
    stage.well = False
    assert stage.request("/healthz").status == 503


def test_every_kind_of_event_meets_the_published_schema(stage):
    schema = stage.request("/api/schema").json
    assert schema == json.loads((ROOT / "docs/events.schema.json").read_text()), "save /api/schema there again"
    jsonschema.Draft202012Validator.check_schema(schema)
    told = stage.visit(1) + stage.visit(1)
    told += stage.publish(
        Merge(**about(1, 1), into=2, confidence=0.9, why=Why(1, 2, 3)),
        Merge(**about(2, 1), into=3, confidence=1),
        Reassign(**about(4, 1), previous=3),
        Camera(time=1, camera="door", state="down", reason="ended"),
    )
    told += map(json.loads, re.findall(r'^\{"type".*', (ROOT / "docs/events.md").read_text(), re.MULTILINE))
    validator = jsonschema.Draft202012Validator(schema)
    for event in told:
        validator.validate(event)
        assert not validator.is_valid({name: value for name, value in event.items() if name != "seq"})


def test_every_route_is_documented(stage):
    manual = (ROOT / "docs/console.md").read_text()
    routes = Api(stage.publisher._journal.history, stage, has_token=False).routes()
    assert [route.path for route in routes if f"{route.path}`" not in manual] == []
