"""`keys`, `matcher` and `worker`."""

import os
import subprocess
import time

import pytest

from reidstream.settings.address import Address
from reidstream.wire import keys, messages, sockets
from reidstream.wire.messages import Hello, Report, encode
from reidstream.wire.sightings import Point, Sample, Sightings
from tests.support.needs import program
from tests.support.processes import PATIENCE, free_port, metric, reidstream, wait_until


@pytest.fixture
def key_folder(tmp_path):
    assert reidstream("keys", tmp_path / "keys", "north").returncode == 0
    return tmp_path / "keys"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("matcher --workers 192.0.2.1:5555", "without keys"),
        ("worker a.mp4 --matcher 192.0.2.1:5555", "without a key"),
        ("matcher", "give --workers"),
        ("matcher --workers 5555 --keys nowhere", "cannot read the key file"),
    ],
)
def test_nothing_crosses_a_network_without_keys(arguments, message, tmp_path):
    result = reidstream(*arguments.split(), cwd=tmp_path)
    assert (result.returncode, message in result.stderr) == (2, True)


def test_bad_messages_and_keys_are_counted_while_matching_goes_on(daemon, key_folder, two_views, tmp_path, cleanup):
    address, port = Address("127.0.0.1", free_port()), free_port()
    matcher = daemon("matcher", "--workers", address, "--keys", key_folder, "--listen", port)
    key = keys.of_worker(key_folder / "north.secret")
    faulty = cleanup.enter_context(sockets.connect(sockets.Destination(address, key)))
    faulty.sndtimeo = faulty.rcvtimeo = 1000 * PATIENCE
    faulty.send(encode(Hello("faulty", 1, 0, 0, "")))
    now = messages.read_from_matcher(faulty.recv()).pong.now
    short = Sightings(now, (99, 99), [Point(1, 1, now, (0, 0, 9, 30), 1)], [Sample(1, now, b"ab", 1, False)])
    bad = {
        "malformed": [b"\x01junk", encode(Report(1, 1, now, None, b"\x01junk"))],
        "version": [b"\x09" + encode(Hello("newer", 1, 0, 0, ""))[1:]],
        "oversized": [b"\x01" * (messages.MOST_BYTES + 1)],
        "untimely": [encode(Report(1, 2, now + 86_400, None, None))],
        "descriptor": [encode(Report(1, 5, now, None, encode(short)))],
    }
    for data in (data for examples in bad.values() for data in examples):
        faulty.send(data)
    (other,) = map(keys.of_worker, keys.make(tmp_path / "other", ["stranger"]))
    unknown = keys.WorkerKey(other.public, other.secret, key.matcher)
    cleanup.enter_context(sockets.connect(sockets.Destination(address, unknown)))

    worker = daemon("worker", *two_views, "--matcher", address, "--key", key_folder / "north.secret")
    matcher.wait_for(type="match")
    wait_until(lambda: metric(port, "reidstream_refused_keys_total"))
    counted = {reason: metric(port, "reidstream_rejected_messages_total", reason=reason) for reason in bad}
    assert counted == {reason: len(examples) for reason, examples in bad.items()}
    assert metric(port, "reidstream_camera_lost_reports_total", camera="faulty") == 2
    assert (matcher.stop(), worker.stop()) == (0, 0)  # Reports that can no longer be sent hold nothing up.


@pytest.fixture
def two_hosts(cleanup):
    """Two network namespaces joined by a cable, and nothing else. Gives the command prefix for each."""
    ip = program("ip")
    names = [f"reidstream-{os.getpid()}-{side}" for side in "ab"]
    for name in names:
        if subprocess.run([ip, "netns", "add", name], capture_output=True).returncode:
            pytest.skip("needs the right to make network namespaces")
        cleanup.callback(subprocess.run, [ip, "netns", "delete", name])
    commands = [f"-n {names[0]} link add cable type veth peer name cable netns {names[1]}"]
    for number, name in enumerate(names, 1):
        commands += [f"-n {name} address add 192.0.2.{number}/24 dev cable", f"-n {name} link set cable up"]
    for command in commands:
        subprocess.run([ip, *command.split()], check=True)
    return [[ip, "netns", "exec", name] for name in names]


def test_a_worker_on_another_host_survives_the_link_going_down(two_hosts, daemon, config, key_folder, one_person):
    here, there = two_hosts
    matcher = daemon("matcher", "--workers", "192.0.2.1:5555", "--keys", key_folder, prefix=here)
    hosts = "[hosts]\nmatcher = '192.0.2.1:5555'\nkey = 'keys/north.secret'"
    worker = daemon("worker", "--config", config(hosts, far={"source": one_person, "loop": True}), prefix=there)
    known = matcher.wait_for(type="appear")["person"]
    process = worker.child("worker far")

    def set_link(state):
        subprocess.run([*there, program("ip"), "link", "set", "cable", state], check=True)
        return len(matcher.events), time.time()

    before, _ = set_link("down")
    matcher.wait_for(before, state="down", reason="worker silent")
    before, mended = set_link("up")
    matcher.wait_for(before, state="up")
    again = matcher.wait_for(before, type="match", person=known)
    assert again["since"] < mended - 5  # It was seen while the link was down.
    assert worker.child("worker far") == process
