"""`run` and `check` on streams from a real RTSP server."""

import signal
import time
from urllib.parse import quote

import pytest

from reidstream.metric import Model
from reidstream.networks import METRIC
from tests.support import videos
from tests.support.processes import arguments_of, fetch, free_port, metric, reidstream, wait_until
from tests.support.rtsp import RtspServer

PASSWORD = "sesame/?#@%41 é"


def test_two_streams_give_matches_beside_a_camera_that_is_down(daemon, rtsp, two_views):
    urls = [f"{video.stem}={rtsp.play(video.stem, video)}" for video in two_views]
    port, nowhere = free_port(), free_port()
    run = daemon("run", *urls, f"bad=rtsp://127.0.0.1:{nowhere}/a", "--listen", port, env={"OPENBLAS_NUM_THREADS": "2"})
    run.wait_for(camera="bad", state="down", reason="unreachable")
    match = wait_until(lambda: [e for e in run.found(type="match") if e["camera"] != e["last_camera"]])[0]
    assert abs(match["time"] - time.time()) < 120

    pair = {"from_camera": match["last_camera"], "to_camera": match["camera"]}
    wait_until(lambda: metric(port, "reidstream_matches_total", **pair))
    wait_until(lambda: metric(port, "reidstream_camera_frames_total", camera="c0"))
    assert [metric(port, "reidstream_camera_up", camera=name) for name in ("c0", "c1", "bad")] == [1, 1, 0]
    assert fetch(f"http://127.0.0.1:{port}/healthz")
    threads = {arguments_of(member.pid): member.num_threads() for member in run.family()}
    assert len(threads) == 5
    assert threads["reidstream run"] == 1  # Or forking would be unsafe.
    assert threads["reidstream worker c0"] == 5  # The loop, the reader, the pulse and ZeroMQ's two: no pool.
    ends = [end for member in run.family() for end in member.net_connections("inet")]
    assert {end.laddr for end in ends if end.status == "LISTEN"} == {("127.0.0.1", port)}
    outgoing = {end.raddr for end in ends if end.raddr and end.laddr.port != port}
    assert outgoing <= {("127.0.0.1", rtsp.port), ("127.0.0.1", nowhere)}

    assert (run.stop(), run.family()) == (0, [])
    announced = {event["track"] for event in run.found(type="appear") + run.found(type="match")}
    assert {event["track"] for event in run.found(type="leave")} == announced


def test_passwords_work_every_way_and_show_nowhere(daemon, tmp_path, config, nobody):
    (secret := tmp_path / "secret").write_text(PASSWORD + "\n")
    with RtspServer(tmp_path, ("admin", PASSWORD)) as server:
        url, port = server.play("a", nobody), free_port()
        login = url.replace("//", f"//admin:{quote(PASSWORD, safe='')}@")
        settings = config(
            env={"source": url, "user": "admin", "password_env": "DOOR"},
            file={"source": url, "user": "admin", "password_file": secret},
            wrong={"source": url, "user": "admin", "password": "sesame?"},
        )
        arguments = [f"{login}?channel=1", f"named={login}?a=b", "--config", settings]
        run = daemon("run", *arguments, "--listen", port, env={"DOOR": PASSWORD})
        run.wait_for(camera="wrong", reason="login refused")
        wait_until(lambda: {e["camera"] for e in run.found(state="up")} == {"127.0.0.1-a", "named", "env", "file"})
        shown = [arguments_of(member.pid) for member in run.family()] + [fetch(f"http://127.0.0.1:{port}/metrics")]
        check = reidstream("check", *arguments, "--show", env={"DOOR": PASSWORD})
    assert "sesame" not in "".join([*shown, *run.printed, run.log, check.stdout, check.stderr])
    assert "the camera refused the user or the password" in run.log


def test_check_tries_each_camera(rtsp, nobody, tmp_path):
    black = videos.encode(tmp_path / "black.mp4", [videos.numbered(0) * 0] * 25)
    good = [f"good={rtsp.play('good', nobody)}", nobody]
    result = reidstream("check", *good, f"lost={rtsp.url('lost')}", f"dark={rtsp.play('dark', black)}")
    lines = result.stdout.splitlines()
    assert (result.returncode, [line.split()[:2] for line in lines[1:]]) == (
        1,
        [["ok", "good"], ["ok", "nobody"], ["FAILED", "lost"], ["FAILED", "dark"]],
    )
    assert "160×96" in lines[1] and "no stream at this path" in lines[3] and "lens cap" in lines[4]
    assert reidstream("check", nobody).returncode == 0


def test_a_recording_beside_a_stream_plays_in_real_time(daemon, rtsp, nobody):
    run = daemon("run", nobody, f"live={rtsp.play('a', nobody)}")
    ended = run.wait_for(camera="nobody", reason="ended")
    assert run.arrivals[run.events.index(ended)] >= ended["time"] - 0.5 > time.time() - 120
    run.wait_for(camera="live", state="up")
    assert run.stop() == 0


def test_a_change_of_size_ends_the_tracks_and_keeps_the_person(daemon, rtsp, one_person):
    run = daemon("run", f"a={rtsp.play('a', one_person)}")
    first = run.wait_for(type="appear")
    rtsp.play("a", one_person, "-s", "540x432", "-c:v", "libx264", "-preset", "ultrafast", "-g", "25")
    run.wait_for(type="leave", track=first["track"])
    wait_until(lambda: run.found(type="match", person=first["person"]) or run.found(into=first["person"]))


@pytest.fixture
def reload(config):
    def reload(run, *text, **cameras):
        times, before = run.log.count("the settings") + run.log.count("old settings"), len(run.events)
        config(*text, **cameras)
        run.signal(signal.SIGHUP)
        wait_until(lambda: run.log.count("the settings") + run.log.count("old settings") > times, lambda: run.log)
        return before

    return reload


def test_sighup_changes_cameras_and_the_metric_and_keeps_people(daemon, config, reload, one_person, nobody, tmp_path):
    person, empty = {"source": one_person, "loop": True}, {"source": nobody, "loop": True}
    run = daemon("run", "--config", config(first=person, steady=empty))
    known = run.wait_for(type="appear")["person"]
    steady = run.child("worker steady")

    reload(run, "modle = 'x'", second=person)
    assert "keeping the old settings" in run.log and "unknown setting 'modle'" in run.log
    assert run.child("worker first")

    packaged = Model.load(METRIC)
    Model(packaged.parts, packaged.offset + 0.1, packaged.embedder).save(tmp_path / "site.model")
    before = reload(run, "model = 'site.model'", second=person, steady=empty)
    run.wait_for(before, camera="first", state="down", reason="removed")
    wait_until(lambda: run.found(camera="second", person=known) or run.found(camera="second", into=known))
    assert "emptied" not in run.log

    before = len(run.events)
    Model(packaged.parts[:1], packaged.offset, packaged.embedder).save(tmp_path / "site.model")
    run.signal(signal.SIGHUP)
    run.wait_for_log("the gallery was emptied")
    assert run.wait_for(before, type="appear")["person"] > known
    assert run.child("worker steady") == steady
    assert run.stop() == 0
