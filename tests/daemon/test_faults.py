"""Small versions of the runs in tools/faults.py."""

import sys

from tests.support.processes import Program, events_in, fetch, free_port, metric, wait_until
from tools import faults


def test_a_camera_comes_back_after_its_server_stops_or_freezes(daemon, config, rtsp, nobody):
    run = daemon("run", "--config", config(a={"source": rtsp.play("a", nobody), "timeout_seconds": 2}))
    run.wait_for(state="up")
    worker = run.child("worker a")
    for fault in (rtsp.stop, rtsp.freeze):
        before = len(run.events)
        fault()
        run.wait_for(before, state="down", reason="unreachable")
        before = len(run.events)
        rtsp.restart()
        run.wait_for(before, state="up")
    assert run.child("worker a") == worker


def test_reconnecting_leaks_nothing(tmp_path):
    result = faults.reconnections(tmp_path, 20)
    assert result["late"][:2] == result["early"][:2]
    assert result["late"][2] < result["early"][2] + 8  # Each leaked decoder would hold a megabyte or more.


def test_a_frozen_worker_or_matcher_is_replaced(daemon, config, nobody):
    port = free_port()
    run = daemon("run", "--config", config("stall_seconds = 4", a={"source": nobody, "loop": True}), "--listen", port)
    run.wait_for(state="up")
    for title in ("worker a", "matcher"):
        before, frozen = len(run.events), run.child(title)
        frozen.suspend()
        run.wait_for_log(f"the {title} has made no progress")
        run.wait_for(before, state="up")
        assert not frozen.is_running()
        if title != "matcher":
            wait_until(lambda: metric(port, "reidstream_camera_worker_restarts_total"))


def patched(script, settings, folder, *options):
    command = [sys.executable, "-c", f"import reidstream.daemon\n{script}", "run", "--config", settings, *options]
    return Program(command, cwd=folder)


HANGING_MATCHER = """
import os, time
from reidstream.cli import main
from reidstream.matcher.identifier import Identifier

def advance(*_):
    if os.path.exists("hang"):
        os.remove("hang")
        time.sleep(3600)
    return []

Identifier.advance = advance
main()
"""


def test_a_hung_matcher_fails_its_health_check_and_is_replaced(config, nobody, tmp_path, cleanup):
    port, settings = free_port(), config("stall_seconds = 5", a={"source": nobody, "loop": True})
    run = cleanup.enter_context(patched(HANGING_MATCHER, settings, tmp_path, "--listen", port))

    def health():
        try:
            return fetch(f"http://127.0.0.1:{port}/healthz") and 200
        except OSError as error:
            return getattr(error, "code", None)

    wait_until(lambda: health() == 200)
    (tmp_path / "hang").touch()
    wait_until(lambda: health() == 503)
    run.wait_for_log("the matcher has made no progress")
    wait_until(lambda: health() == 200)


CRASHING_MATCHER = """
import os
from reidstream.cli import main
from reidstream.matcher.identifier import Identifier

def observe(self, camera, sightings, observe=Identifier.observe):
    if os.path.exists("poison"):
        os.rename("poison", str(sightings.time))
    assert not os.path.exists(str(sightings.time))
    return observe(self, camera, sightings)

Identifier.observe = observe
main()
"""


def test_a_report_crashes_the_matcher_once_and_no_number_is_reused(config, one_person, tmp_path, cleanup):
    run = cleanup.enter_context(patched(CRASHING_MATCHER, config(a={"source": one_person, "loop": True}), tmp_path))

    def appearances():
        return [event for event in events_in("".join(run.printed)) if event["type"] == "appear"]

    wait_until(appearances)
    (tmp_path / "poison").touch()
    run.wait_for_log("the matcher died")
    before = len(appearances())
    wait_until(lambda: len(appearances()) > before)
    assert run.log.count("the matcher died") == 1
    for key in ("seq", "person", "track"):
        assert appearances()[before][key] > appearances()[before - 1][key]


def test_killing_any_process_loses_nothing(tmp_path):
    result = faults.kills(tmp_path, 3, views=["c0"])  # Two views at once would test the matcher's judgement too.
    assert result.pop("events") and result.pop("visits") >= 2
    assert not any(result.values()), result
