"""`run` on recordings."""

import os
import pty
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from reidstream.networks import METRIC
from tests.support import videos
from tests.support.processes import arguments_of, events_in, reidstream


@pytest.fixture(scope="module")
def plain_run(two_views):
    return reidstream("run", *two_views)


def test_two_files_give_matches_and_a_summary(plain_run):
    events = events_in(plain_run.stdout)
    assert plain_run.returncode == 0
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert [event["time"] for event in events] == sorted(event["time"] for event in events)
    assert any(event["type"] == "match" and event["camera"] != event["last_camera"] for event in events)
    announced = {event["track"] for event in events if event["type"] in ("appear", "match")}
    assert {event["track"] for event in events if event["type"] == "leave"} == announced
    assert re.fullmatch(r"reidstream: \d+ people, \d+ match.*10\.0 s of video.*times real time\n", plain_run.stderr)


@pytest.mark.parametrize("held_back", ["worker c0", "worker c1"])
def test_the_events_are_the_same_whoever_is_quicker(daemon, two_views, plain_run, tmp_path, held_back):
    run = daemon("run", *two_views, "--mot", tmp_path)
    while run.process.poll() is None:
        slow = [member for member in run.family() if arguments_of(member.pid).endswith(held_back)]
        for number in (signal.SIGSTOP, signal.SIGCONT):
            for member in slow:
                with suppress(psutil.NoSuchProcess):
                    member.send_signal(number)
            time.sleep(0.1)
    assert run.wait() == 0
    assert "".join(run.printed) == plain_run.stdout
    assert all((tmp_path / name).read_text() for name in ("c0.txt", "c1.txt", "first/c0.txt"))


def test_cameras_that_are_empty_short_or_late_hold_nothing_up(config, one_person, nobody):
    cameras = {"person": {"source": one_person}, "late": {"source": nobody, "offset_seconds": 100}}
    result = reidstream("run", nobody, "--config", config("start = 2026-01-01T00:00:00Z", **cameras))
    ends = {e["camera"]: e["time"] - 1767225600 for e in events_in(result.stdout) if e.get("reason") == "ended"}
    assert (result.returncode, ends) == (0, pytest.approx({"nobody": 1.96, "person": 5.96, "late": 101.96}, abs=0.01))


@pytest.fixture
def held_run(daemon, tmp_path_factory, config):
    """A run that cannot end yet: its `long` camera may get only a little ahead of `slow`, which is stopped."""

    def start(settings=""):
        folder = tmp_path_factory.mktemp("long")
        long = videos.drawn(folder / "long.mp4", 400, fps=1)
        (slow := folder / "slow").mkdir()
        videos.drawn(slow / "1.jpg", 1, codec="mjpeg")
        os.mkfifo(slow / "2.jpg")  # Opening it waits for ever.
        run = daemon("run", long, "--config", config(settings, slow={"source": slow, "fps": 1}))
        run.wait_for(camera="long", state="up")
        return run

    return start


def test_a_killed_worker_ends_its_camera_and_fails_the_run(held_run):
    run = held_run("stall_seconds = 3600")
    run.child("worker slow").kill()
    assert run.wait() == 1
    assert run.found(camera="slow", reason="worker died") and run.found(camera="long", reason="ended")
    assert "the worker of slow died (Killed)" in run.log
    assert run.family() == []


def test_a_stalled_worker_is_ended_and_one_that_is_held_back_is_not(held_run):
    run = held_run("stall_seconds = 4")
    assert run.wait() == 1
    assert "the worker slow has made no progress" in run.log
    assert run.found(camera="long", reason="ended")


def test_a_killed_matcher_fails_the_run(held_run):
    run = held_run()
    run.child("matcher").kill()
    assert (run.wait(), run.family()) == (1, [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_whole_group_stops_the_run_cleanly(held_run, number):
    run = held_run()
    os.killpg(run.process.pid, number)
    assert (run.wait(), run.family()) == (0, [])
    assert "stopped early" in run.log and "Traceback" not in run.log


def test_a_truncated_video_gives_what_it_has_and_says_so(one_person, tmp_path):
    content = one_person.read_bytes()
    (path := tmp_path / "torn.mp4").write_bytes(content[: len(content) // 2])
    result = reidstream("run", path)
    events = events_in(result.stdout)
    assert (result.returncode, events[1]["type"], events[-1]["reason"]) == (0, "appear", "truncated")
    assert re.search(r"torn\.mp4 is truncated after \d\.\d s: it should last 6\.0 s", result.stderr)


def test_nobody_is_seen_in_an_ignored_zone(config, one_person):
    cameras = {"blind": {"source": one_person, "ignore": [[0, 0, 1, 1]]}, "open": {"source": one_person}}
    events = events_in(reidstream("run", "--config", config(**cameras)).stdout)
    assert {event["camera"] for event in events if "person" in event} == {"open"}


def test_a_black_picture_is_reported_while_it_lasts(tmp_path):
    pictures = [videos.numbered(second) * (not 5 <= second < 20) for second in range(25)]
    result = reidstream("run", videos.encode(tmp_path / "a.mp4", pictures, fps=1))
    told = [(event["time"], event["reason"]) for event in events_in(result.stdout)]
    assert told == [(0, None), (15, "black"), (20, None), (24, "ended")]
    assert "check the lens cap" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run absent.mp4", "cannot read absent.mp4"),
        ("run empty.mp4", "empty.mp4 is empty"),
        ("run text.mp4", "text.mp4 is not a video"),
        ("run a.mp4 a=rtsp://127.0.0.1/b", "2 sources have the name 'a'"),
        ("run a.mp4 --model half.model", "half.model is damaged"),
        ("run a.mp4 --config site.toml", "unknown setting 'modle'"),
        ("run a.mp4 --mot a.mp4", "cannot write tracks"),
        ("run a.mp4 --listen nowhere", "is not an address"),
        ("run a.mp4 --fast", "No such option: --fast"),
        ("run", "there is no camera"),
        ("rtsp://admin:sesame@camera/live", "No such command"),
        ("run admin:sesame@camera/live", "cannot read admin:***@camera/live"),
    ],
)
def test_bad_input_exits_2_with_one_line(tmp_path, nobody, arguments, message):
    files = {"empty.mp4": b"", "text.mp4": b"text", "half.model": METRIC.read_bytes()[:9999], "site.toml": b"modle = 1"}
    for name, content in (files | {"a.mp4": nobody.read_bytes()}).items():
        (tmp_path / name).write_bytes(content)
    result = reidstream(*arguments.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr and "sesame" not in result.stderr


def test_a_terminal_gets_a_progress_bar(daemon, nobody):
    ours, theirs = pty.openpty()
    run = daemon("run", nobody, stderr=theirs, env={"TERM": "xterm", "COLUMNS": "100"})
    os.close(theirs)
    shown = b""
    with open(ours, "rb", 0) as terminal, suppress(OSError):  # noqa: PTH123 - a descriptor
        while more := terminal.read(4096):
            shown += more
    assert re.search(rb"\d%.*0 people, 0 matches.*times real time", shown, re.DOTALL)
    assert run.wait() == 0


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "reidstream", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported and not imported & {"numpy", "av", "zmq", "pydantic", "rich"}
