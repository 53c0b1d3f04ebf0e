"""A full disk, and a stdout that is blocked or closed: each is said clearly, and nothing is lost in silence."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.state.test_history import stored_events
from tests.support.needs import program
from tests.support.processes import COMMAND, PATIENCE, events_in, free_port, reidstream, wait_until


@pytest.fixture
def live(tmp_path):
    """Options that make recordings play like streams."""
    (tmp_path / "live.toml").write_text(f'[hosts]\nlisten = "{free_port()}"\n')
    return "--config", tmp_path / "live.toml"


@pytest.fixture
def full_pipe(cleanup):
    """A file to read and one to write, with blank lines in all the room between them."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with suppress(BlockingIOError):
        while True:
            os.write(writing, b"\n" * 4096)
    os.set_blocking(writing, True)
    return cleanup.enter_context(os.fdopen(reading)), cleanup.enter_context(os.fdopen(writing, "w"))


def drained(pipe):
    pipe[1].close()
    return events_in(pipe[0].read().lstrip())


def test_a_file_run_waits_for_a_blocked_stdout(daemon, nobody, full_pipe):
    run = daemon("run", nobody, stdout=full_pipe[1])
    run.wait_for_log("stdout: nothing is reading it")
    assert [(event["seq"], event["state"]) for event in drained(full_pipe)] == [(1, "up"), (2, "down")]
    assert run.wait() == 0


def test_streams_go_on_past_a_blocked_stdout_which_then_catches_up(daemon, nobody, full_pipe, live, tmp_path):
    run = daemon("run", nobody, *live, "--state", tmp_path / "state", stdout=full_pipe[1])
    run.wait_for_log("stdout: nothing is reading it")
    wait_until(lambda: len(stored_events(tmp_path / "state")) == 2)
    run.process.terminate()
    assert drained(full_pipe) == stored_events(tmp_path / "state")
    assert run.wait() == 0


@pytest.mark.parametrize("streams", [False, True])
def test_a_closed_stdout_stops_a_run_that_has_no_state(nobody, full_pipe, live, streams):
    full_pipe[0].close()
    run = reidstream("run", nobody, *(live if streams else ()), stdout=full_pipe[1])
    assert run.returncode == 1
    assert "stdout was closed by its reader. Stopping" in run.stderr
    assert "Traceback" not in run.stderr


def test_a_stdout_that_never_was_open_is_reported(nobody):
    run = subprocess.run(["sh", "-c", '"$@" >&-', "sh", *COMMAND, "run", nobody], capture_output=True, timeout=PATIENCE)
    assert (run.returncode, b"stdout is closed" in run.stderr) == (1, True), run.stderr


def test_what_a_full_stdout_missed_is_printed_by_the_next_run(nobody, tmp_path):
    with Path("/dev/full").open("w") as full:
        first = reidstream("run", nobody, "--state", tmp_path, stdout=full)
    assert (first.returncode, "No space left on device. The next run" in first.stderr) == (1, True)
    missed = stored_events(tmp_path)
    assert events_in(reidstream("run", nobody, "--state", tmp_path).stdout) == stored_events(tmp_path)
    assert missed[0]["seq"] == 1


def test_streams_with_state_go_on_past_a_closed_stdout(daemon, nobody, full_pipe, live, tmp_path):
    state = tmp_path / "state"
    full_pipe[0].close()
    first = daemon("run", nobody, *live, "--state", state, stdout=full_pipe[1])
    first.wait_for_log("stdout was closed by its reader. The next run")
    wait_until(lambda: len(stored_events(state)) == 2)
    assert first.stop() == 0
    assert events_in(reidstream("run", nobody, "--state", state).stdout) == stored_events(state)


def test_a_full_disk_stops_the_run_before_it_announces_what_it_cannot_store(tmp_path, nobody, two_views):
    unshare = [program("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "mount", "-t", "tmpfs", "disk", tmp_path], capture_output=True).returncode:
        pytest.skip("needs to mount a small disk in a user namespace")
    (tmp_path / "disk").mkdir()
    script = """
        mount -t tmpfs -o size=24m disk disk
        "$@" run "$NOBODY" --state disk/state >printed
        head -c 150k /dev/zero >disk/room; cat /dev/zero >disk/filler; rm disk/room
        "$@" run "$PEOPLE" --state disk/state >>printed 2>log; echo $? >code
        cp -r disk/state when-full; rm disk/filler
        "$@" run "$NOBODY" --state disk/state >after; cp -r disk/state .
    """
    variables = os.environ | {"NOBODY": str(nobody), "PEOPLE": str(two_views[0])}
    subprocess.run([*unshare, "sh", "-c", script, "sh", *COMMAND], cwd=tmp_path, env=variables, timeout=3 * PATIENCE)
    printed, after, log, code = ((tmp_path / name).read_text() for name in ("printed", "after", "log", "code"))
    assert code == "1\n", log
    assert "disk is full. Stopping, because an event must be stored before it is announced" in log
    assert "Traceback" not in log
    assert stored_events(tmp_path / "when-full") == events_in(printed)
    assert stored_events(tmp_path / "state") == events_in(printed + after) != events_in(printed)


def test_a_plain_run_loads_no_database_server_or_client(nobody):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "run", nobody], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "reidstream.outputs.publisher" in loaded
    assert not loaded & {"sqlite3", "starlette", "uvicorn", "paho", "PIL"}
