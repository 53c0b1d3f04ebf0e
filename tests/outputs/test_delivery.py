import json
import re
import signal
import ssl
import subprocess
import threading

import pytest
import zmq

from reidstream.console.controls import CameraStatus
from reidstream.errors import InputError
from reidstream.events import Camera
from tests.outputs.consumers import Broker, Receiver, Subscriber, without_repeats
from tests.state.staging import AWKWARD_NAMES, Stage
from tests.state.test_history import stored_events
from tests.support.needs import program
from tests.support.processes import PATIENCE, free_port, reidstream, wait_until

DROPPED = "reidstream_output_dropped_events_total"


def news(stage, count=25):
    return stage.publish(*(Camera(time=stage.time, camera=f"c{number}", state="up") for number in range(count)))


def wait_for(told, *consumers):
    for consumer in consumers:
        wait_until(lambda c=consumer: told[-1] in c.events, lambda c=consumer: f"{len(told)} of {len(c.events)} events")
        assert without_repeats(consumer.events) == told


def test_every_event_arrives_in_order_across_a_restart_of_each(tmp_path, cleanup):
    broker, receiver = cleanup.enter_context(Broker(tmp_path)), cleanup.enter_context(Receiver())
    subscriber = cleanup.enter_context(Subscriber(broker))
    outputs = {"mqtt": {"host": "127.0.0.1", "port": broker.port}, "webhooks": [{"url": receiver.url}]}
    with Stage(tmp_path / "state", console={}, **outputs) as stage:
        told = news(stage)
        wait_for(told, subscriber, receiver)
        for server in (broker, receiver):
            told += news(stage, 200)  # The server goes away in the middle of these.
            server.stop()
            told += news(stage)
            server.start()
            wait_for(told, subscriber, receiver)
        broker.stop()
        receiver.stop()
        told += news(stage)
        assert stage.metric("reidstream_output_backlog_events", output="webhook-1") >= 25
    broker.start()
    receiver.start()
    with Stage(tmp_path / "state", console={}, **outputs) as stage:
        told += news(stage)
        wait_for(told, subscriber, receiver)
        assert stage.metric(DROPPED, output="mqtt") == stage.metric(DROPPED, output="webhook-1") == 0


def test_a_killed_daemon_goes_offline_and_its_successor_delivers_the_rest(tmp_path, cleanup, daemon, two_views, nobody):
    broker, receiver = cleanup.enter_context(Broker(tmp_path)), cleanup.enter_context(Receiver())
    subscriber = cleanup.enter_context(Subscriber(broker))
    receiver.answer = lambda event: 204 if event["seq"] < 3 else 503
    outputs = f"""
        state.folder = "state"
        mqtt = {{ host = "127.0.0.1", port = {broker.port} }}
        webhooks = [{{ url = "{receiver.url}" }}]
    """
    (tmp_path / "live.toml").write_text(f'{outputs}[hosts]\nlisten = "{free_port()}"\n')
    (tmp_path / "files.toml").write_text(outputs)
    first = daemon("run", *two_views, "--config", tmp_path / "live.toml")
    first.wait_for(type="appear")
    wait_until(lambda: subscriber.latest.get("reidstream/status") == b"online")
    first.signal(signal.SIGKILL)
    wait_until(lambda: subscriber.latest["reidstream/status"] == b"offline")
    receiver.answer = lambda event: 204
    assert reidstream("run", nobody, "--config", tmp_path / "files.toml").returncode == 0
    wait_for(stored_events(tmp_path / "state"), subscriber, receiver)


def test_a_stuck_consumer_holds_up_nobody_and_its_drops_are_counted(cleanup, monkeypatch, caplog):
    monkeypatch.setattr("reidstream.outputs.journal.MOST_QUEUED", 100)
    go_on = threading.Event()
    stuck, well = (
        cleanup.enter_context(Receiver(answer)) for answer in (lambda _: go_on.wait() and 204, lambda _: 204)
    )
    cleanup.callback(go_on.set)
    with Stage(webhooks=[{"url": stuck.url}, {"url": well.url}]) as stage:
        told = news(stage, 1)
        wait_until(lambda: stuck.requests)
        for _ in range(3):
            told += news(stage, 50)
            wait_for(told, well)
        go_on.set()
        wait_until(lambda: told[-1] in stuck.events)
    assert without_repeats(stuck.events)[-100:] == told[-100:]
    assert re.search("webhook-1 dropped 5[01] events in all", caplog.text)  # 51 when even the first had timed out.


@pytest.mark.parametrize("tables", [{}, {"console": {}}])
def test_a_matcher_without_state_numbers_on_from_the_one_before(cleanup, tables):
    receiver = cleanup.enter_context(Receiver())
    with Stage(after_seq=40, webhooks=[{"url": receiver.url}], **tables) as stage:
        wait_for(news(stage, 2), receiver)
    assert [event["seq"] for event in receiver.events] == [41, 42]


def test_a_refused_event_is_given_up_but_an_outage_is_waited_out(cleanup, caplog, monkeypatch):
    monkeypatch.setattr("reidstream.outputs.follower.FIRST_PAUSE_SECONDS", 0.001)
    outage = iter([503, 302, 401, 429, 404])
    receiver = cleanup.enter_context(Receiver(lambda event: 422 if event["seq"] == 2 else next(outage, 200)))
    with Stage(console={}, webhooks=[{"url": receiver.url, "attempts": 3, "token": "hook-secret"}]) as stage:
        told = news(stage, 3)
        wait_until(lambda: told[-1] in receiver.events)
    assert [event["seq"] for *_, event in receiver.requests] == [1] * 6 + [2] * 3 + [3]
    assert {(path, headers["Authorization"], headers["Content-Type"]) for path, headers, _ in receiver.requests} == {
        ("/hook?key=1", "Bearer hook-secret", "application/json")
    }
    assert stage.metric(DROPPED, output="webhook-1") == 1
    assert "answered 422" in caplog.text
    assert "/hook" not in caplog.text


def test_home_assistant_is_told_of_each_camera_under_a_safe_topic(tmp_path, cleanup):
    broker = cleanup.enter_context(Broker(tmp_path))
    names = [*AWKWARD_NAMES, "a/+", "Tür"]
    with Stage(cameras=names, mqtt={"host": "127.0.0.1", "port": broker.port}) as stage:
        subscriber = cleanup.enter_context(Subscriber(broker))
        wait_until(lambda: len(subscriber.latest) == 1 + 4 * len(names), lambda: subscriber.latest)
        entities = {t: json.loads(body) for t, body in subscriber.latest.items() if t.startswith("homeassistant/")}
        assert len({entity["unique_id"] for entity in entities.values()}) == 3 * len(names)
        for topic, entity in entities.items():
            assert re.fullmatch(r"homeassistant/(binary_)?sensor/[\w-]+/\w+/config", topic, re.ASCII)
            assert re.fullmatch(r"reidstream/cameras/[^/+#]+", entity["state_topic"])
            assert subscriber.latest[entity["availability_topic"]] == b"online"
            assert json.loads(subscriber.latest[entity["state_topic"]])["camera"] == entity["device"]["name"]

        stage.statuses = [CameraStatus("a/#", up=False, people=2)]
        changed = b'{"camera":"a/#","state":"down","people":2}'
        wait_until(lambda: subscriber.latest["reidstream/cameras/a%2F%23"] == changed)
        assert sum(map(bool, subscriber.latest.values())) == 5
    wait_until(lambda: subscriber.latest["reidstream/status"] == b"offline")


def test_a_broker_that_forbids_discovery_still_gets_the_events(tmp_path, cleanup, caplog):
    (tmp_path / "rules").write_text("topic readwrite reidstream/#\n")
    broker = cleanup.enter_context(Broker(tmp_path, f"allow_anonymous true\nacl_file {tmp_path}/rules"))
    subscriber = cleanup.enter_context(Subscriber(broker))
    with Stage(mqtt={"host": "127.0.0.1", "port": broker.port}) as stage:
        wait_for(news(stage), subscriber)
    assert "the broker refused a message on homeassistant/" in caplog.text
    with Stage(mqtt={"host": "127.0.0.1", "port": broker.port, "prefix": "forbidden"}) as stage:
        news(stage)
        wait_until(lambda: "refused a message on forbidden/events" in caplog.text, lambda: caplog.text)
    assert "mqtt has not taken the last 25 events. They are lost." in caplog.text


@pytest.fixture
def certificate(tmp_path):
    files = tmp_path / "certificate.pem", tmp_path / "key.pem"
    options = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([program("openssl"), *options.split(), "-out", files[0], "-keyout", files[1]], check=True)
    return tuple(map(str, files))


def test_servers_are_verified_and_logins_are_sent(tmp_path, cleanup, certificate, caplog):
    password = "p@ss: wörd#"
    subprocess.run([program("mosquitto_passwd"), "-b", "-c", tmp_path / "users", "site", password], check=True)
    secured = f"certfile {certificate[0]}\nkeyfile {certificate[1]}\npassword_file {tmp_path}/users"
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate)
    broker, receiver = cleanup.enter_context(Broker(tmp_path, secured)), cleanup.enter_context(Receiver(tls=context))

    def log_in(client):
        client.tls_set(certificate[0])
        client.username_pw_set("site", password)

    subscriber = cleanup.enter_context(Subscriber(broker, prepare=log_in))
    mqtt = {"host": "127.0.0.1", "port": broker.port, "tls": True, "username": "site", "password": password}
    webhook, trust = {"url": receiver.url.replace("//", "//site:pw@")}, {"ca_file": certificate[0]}
    with Stage(tmp_path / "state", mqtt=mqtt, webhooks=[webhook]) as stage:
        told = news(stage, 2)
        wait_until(lambda: caplog.text.count("CERTIFICATE_VERIFY_FAILED") == 2, lambda: caplog.text)
    with Stage(tmp_path / "state", mqtt=mqtt | trust | {"password": "wrong"}):
        wait_until(lambda: "the broker refused the connection" in caplog.text, lambda: caplog.text)
    assert subscriber.events == receiver.events == []
    with Stage(tmp_path / "state", mqtt=mqtt | trust, webhooks=[webhook | trust]):
        wait_for(told, subscriber, receiver)
    assert receiver.requests[0][1]["Authorization"] == "Basic c2l0ZTpwdw=="


def test_pub_subscribers_choose_events_by_type():
    port = free_port()
    with Stage(pub={"listen": str(port)}) as stage, zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.linger, socket.rcvtimeo = 0, 1000 * PATIENCE
        socket.connect(f"tcp://127.0.0.1:{port}")
        socket.subscribe("leave")
        wait_until(lambda: stage.visit(1) and socket.poll(50))  # PUB sends nothing until it has the subscription.
        last = stage.visit(2)[1]
        while (frames := socket.recv_multipart()) and json.loads(frames[1]) != last:
            assert frames[0] == b"leave"


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"pub": {"listen": "0.0.0.0:5000"}}, "unprotected = true"),
        ({"webhooks": [{"url": "ftp://127.0.0.1/"}]}, "must begin with http"),
        ({"webhooks": [{"url": "http://127.0.0.1/a"}] * 2}, "the same url"),
        ({"webhooks": [{"url": "http://127.0.0.1/a", "token": "two\nlines"}]}, "printable ASCII"),
        ({"mqtt": {"host": "127.0.0.1", "password": "secret"}}, "no `username`"),
        ({"mqtt": {"host": "127.0.0.1", "tls": True, "ca_file": "absent.pem"}}, "absent.pem"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_contacted(tables, cause):
    with pytest.raises(InputError, match=cause):
        Stage(**tables)
