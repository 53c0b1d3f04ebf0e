"""Fault runs at full size, with real processes and a real RTSP server. The tests run the same code a few times.

Usage: python -m tools.faults [outages] [reconnections] [kills]

It needs mediamtx and ffmpeg on the PATH, and the terrace scene in ../shared.
"""

import json
import random
import signal
import socket
import sqlite3
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from reidstream.state.database import FILE
from tests.support import videos
from tests.support.processes import Daemon, wait_until
from tests.support.rtsp import RtspServer


def outages(folder):
    """Seconds from each fault to the event that tells of it, and from each cure to the camera's return."""
    video, seconds = videos.cut("terrace/c0", folder, 8, 10), {}
    with RtspServer(folder) as server, Daemon("run", f"a={server.play('a', video)}", f"b={server.url('a')}") as daemon:

        def timed(name, act, state):
            before = len(daemon.events)
            act()
            began = time.time()
            event = daemon.wait_for(before, camera="a", state=state)
            seconds[name] = round(daemon.arrivals[daemon.events.index(event)] - began, 1)

        daemon.wait_for(camera="a", state="up")
        for name, fault in (("stopped", server.stop), ("frozen", server.freeze)):
            timed(f"server {name}: down", fault, "down")
            time.sleep(20)  # Long enough for the longest pause between attempts.
            timed(f"server {name}: back", server.restart, "up")
        for title in ("worker a", "matcher"):
            timed(f"{title} frozen: back", daemon.child(title).suspend, "up")
    return seconds


class Relay:
    """Passes TCP connections on to a local port, and cuts them on demand."""

    def __init__(self, port):
        self._listener, self._open = socket.create_server(("127.0.0.1", 0)), []
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, args=(port,), daemon=True).start()

    def cut(self):
        while self._open:
            with self._open.pop() as end, suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._open.append(self._listener)
        self.cut()

    def _accept(self, port):
        with suppress(OSError):
            while True:
                ends = self._listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                self._open += ends
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self._pump, args=pair, daemon=True).start()

    @staticmethod
    def _pump(source, target):
        with suppress(OSError):
            while data := source.recv(2**16):
                target.sendall(data)


def reconnections(folder, times=500):
    """The worker's descriptors, threads and megabytes after the first tenth of the reconnections, and after all."""
    with RtspServer(folder) as server, closing(Relay(server.port)) as relay:
        server.play("a", videos.drawn(folder / "a.mp4", size=(640, 360), g="2"))
        with Daemon("run", f"a=rtsp://127.0.0.1:{relay.port}/a") as daemon:
            daemon.wait_for(state="up")
            worker, readings = daemon.child("worker a"), []
            for _ in range(times):
                before = len(daemon.events)
                relay.cut()
                daemon.wait_for(before, state="up")
                readings.append((worker.num_fds(), worker.num_threads(), round(worker.memory_info().rss / 1e6, 1)))
    return {"early": readings[times // 10], "late": readings[-1]}


def kills(folder, times=50, seed=0, views=("c0", "c1")):
    """Kill -9 a worker, the matcher and the supervisor in turn, at random moments, while one person walks about."""
    chance, state = random.Random(seed), folder / "state"
    printed, orphans = [], 0
    with RtspServer(folder) as server, ExitStack() as stack:
        cameras = [f"{c}={server.play(c, videos.to_and_fro(f'terrace/{c}', folder, 8, 6))}" for c in views]

        def start():
            daemon = stack.enter_context(Daemon("run", *cameras, "--state", state))
            printed.append(daemon.events)
            return daemon

        daemon = start()
        wait_until(lambda: {event["camera"] for event in daemon.events if "person" in event} == set(views))
        known = {event["person"] for event in daemon.events if "person" in event}
        for turn in range(times):
            time.sleep(chance.uniform(0, 3))
            before = len(daemon.events)
            if victim := (f"worker {chance.choice(views)}", "matcher", None)[turn % 3]:
                daemon.child(victim).kill()
                continue
            daemon.signal(signal.SIGKILL)
            with suppress(AssertionError):
                wait_until(lambda: not daemon.family(), seconds=20)  # noqa: B023
            orphans += len(daemon.family())
            daemon, before = start(), 0
        wait_until(lambda: daemon.found(before, type="match") + daemon.found(before, type="appear"))
        exit_code = daemon.stop()
        orphans += len(daemon.family())
    events = [event for run in printed for event in run]
    return {"exit code": exit_code, "orphans": orphans, **_audit(state, events, known)}


def _audit(state, printed, known):

    with closing(sqlite3.connect(state / FILE)) as database:
        (integrity,) = database.execute("PRAGMA integrity_check").fetchone()
        stored = {seq: json.loads(body) for seq, body in database.execute("SELECT seq, body FROM events")}
        visits = database.execute("SELECT person, ended FROM visits").fetchall()
    return {
        "damage": int(integrity != "ok") + len(list(state.glob("damaged-*"))),
        "events": len(stored),
        "gaps in seq": max(stored) - len(stored),
        "printed but not stored": sum(stored.get(event["seq"]) != event for event in printed),
        "stored but not printed": len(stored.keys() - {event["seq"] for event in printed}),
        "visits left open": sum(not ended for _, ended in visits),
        "visits": len(visits),
        "visits under a new id": sum(person not in known for person, _ in visits),
    }


if __name__ == "__main__":
    runs = {run.__name__: run for run in (outages, reconnections, kills)}
    if not set(sys.argv[1:]) <= set(runs):
        sys.exit(__doc__)
    for name in sys.argv[1:] or runs:
        with tempfile.TemporaryDirectory() as folder:
            print(name, json.dumps(runs[name](Path(folder)), indent=2), flush=True)
