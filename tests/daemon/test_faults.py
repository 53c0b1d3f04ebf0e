"""Small versions of the runs in tools/faults.py."""

from tests.support.processes import free_port, metric, wait_until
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


def test_killing_any_process_loses_nothing(tmp_path):
    result = faults.kills(tmp_path, 3)
    visits = result.pop("visits by id")
    assert result.pop("events") and not any(result.values()), result
    assert len(visits) == 1, visits
