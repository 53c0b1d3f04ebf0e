"""Time the console's pages, `search`, `export` and `forget` on made-up histories of two sizes.

python -m tools.history_benchmark FOLDER [--events 1000000]

The histories stay in FOLDER for the next run. A million events take about 3 GB, most of it thumbnails.
"""

import argparse
import math
import re
import resource
import secrets
import socket
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from reidstream.events import Appear, Event, Leave, Match, Why
from reidstream.metric import Model
from reidstream.networks import METRIC
from reidstream.state.folder import Folder
from reidstream.state.history import History
from reidstream.state.looks import store_look
from reidstream.state.sketches import DIMENSIONS, PER_BLOCK, SKETCH, add_sketches, adopt_model

COMMAND = [sys.executable, "-m", "reidstream"]
CAMERAS = 50
VISITS_EACH = 5
THUMBNAIL_BYTES = 2500
SPAN_SECONDS = 3 * 86_400
REPEATS = 10


def build(folder: Path, events: int) -> None:
    """Events go the daemon's own way. Sketches are random, and are stored a block at a time to save minutes."""
    chance, visits, start = np.random.default_rng(0), events // 2, time.time() - SPAN_SECONDS
    with closing(Folder(folder)) as held, closing(held.open_database()) as database:
        with database.writing() as connection:
            sketcher = adopt_model(connection, Model.load(METRIC))
        history = History(database, keep_seconds=math.inf, most_bytes=math.inf, thumbnails=True)
        for first in range(0, visits, CAMERAS * PER_BLOCK):
            sketches = np.zeros(min(CAMERAS * PER_BLOCK, visits - first), SKETCH)
            sketches["track"] = first + np.arange(len(sketches))
            sketches["since"] = (start + sketches["track"] * SPAN_SECONDS / visits).round(3)
            sketches["scale"], sketches["point"] = 0.01, chance.integers(-127, 128, (len(sketches), DIMENSIONS))
            history.record([event for track, since, *_ in sketches.tolist() for event in visit(track, since)], [], {})
            with database.writing(durable=False) as connection:
                for camera in range(CAMERAS):
                    own = sketches[camera::CAMERAS]
                    block = add_sketches(connection, sketcher, f"camera-{camera}", own)
                    for track in own["track"].tolist():
                        store_look(connection, track, block, chance.bytes(THUMBNAIL_BYTES))
        history.close()


def visit(track: int, since: float) -> list[Event]:
    about: dict[str, Any] = {"person": 1 + track // VISITS_EACH, "track": track, "since": since}
    about |= {"camera": f"camera-{track % CAMERAS}", "box": (100, 100, 40, 110)}
    last: dict[str, Any] = {"last_camera": f"camera-{(track - 1) % CAMERAS}", "last_track": track - 1}
    begun: Event = Appear(time=since, **about)
    if track % VISITS_EACH:
        begun = Match(time=since, **about, **last, last_seen=since - 1, confidence=0.9, why=Why(4, 1, 1))
    return [begun, Leave(time=since + 9, **about, until=since + 8)]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


@contextmanager
def serving(folder: Path) -> Iterator[Callable[..., bytes]]:
    port, token = free_port(), secrets.token_hex()

    def fetch(path: str, body: bytes | None = None) -> bytes:
        request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", body, {"Authorization": f"Bearer {token}"})
        with urllib.request.urlopen(request) as answer:
            return bytes(answer.read())

    arguments = ["matcher", "--workers", str(free_port()), "--listen", str(port), "--state", str(folder)]
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, env={"REIDSTREAM_TOKEN": token}) as daemon:
        try:
            assert daemon.stderr
            daemon.stderr.readline()  # It names the console's address once it listens.
            fetch("/api/site")
            yield fetch
        finally:
            daemon.terminate()


def time_request(fetch: Callable[..., bytes], path: str, body: bytes | None = None, repeats: int = REPEATS) -> None:
    def daemons_cpu() -> float:
        return float(re.findall(rb"^reidstream_matcher_process_cpu_seconds_total (.*)", fetch("/metrics"), re.M)[0])

    times, before = [], daemons_cpu()
    for _ in range(repeats):
        began = time.perf_counter()
        fetch(f"/api/{path}", body)
        times.append(1000 * (time.perf_counter() - began))
    cpu = 1000 * (daemons_cpu() - before) / repeats
    name = f"{repeats} × {'POST' if body else 'GET'} /api/{path}"
    print(f"  {name:48} {statistics.median(times):7.0f} ms, at most {max(times):.0f}, {cpu:.0f} ms of CPU", flush=True)


def time_command(folder: Path, *arguments: str) -> None:
    before, began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    subprocess.run([*COMMAND, *arguments, "--state", folder], stdout=subprocess.DEVNULL, check=True)
    wall, cpu = time.perf_counter() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print(f"  reidstream {' '.join(Path(word).name for word in arguments):37} {wall:7.2f} s, {cpu:.2f} s of CPU")


def measure(folder: Path, events: int, photo: Path) -> None:
    middle = time.time() - SPAN_SECONDS / 2
    pages = ["status", "site", "matches", f"matches?before={events // 2}", "people", f"people?before={middle:.0f}"]
    pages += [f"people/{events // 20}", f"thumbnails/{events // 4}", f"events?after={events // 2}"]
    with serving(folder) as fetch:
        for page in pages:
            time_request(fetch, page)
        time_request(fetch, "search", photo.read_bytes(), repeats=1)  # The first also loads the embedder.
        time_request(fetch, "search", photo.read_bytes())
        time_request(fetch, "search?camera=camera-7", photo.read_bytes())
        time_request(fetch, "forget", b'{"person": %d}' % (1 + secrets.randbelow(events // 20 - 1)), repeats=1)
    time_command(folder, "search", str(photo))
    for table in ("visits", "journeys", "visitors", "flows"):
        time_command(folder, "export", table)
    time_command(folder, "export", "visits", "--format", "json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--events", type=int, default=1_000_000, help="in the larger history; the other has a tenth")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    photo = options.folder / "photo.jpg"
    cv2.imwrite(str(photo), np.random.default_rng(0).integers(0, 256, (192, 72, 3), np.uint8))
    for events in (options.events // 10, options.events):
        folder = options.folder / str(events)
        if not folder.exists():
            build(folder, events)
        print(f"{events:,} events, {(folder / 'state.db').stat().st_size / 1e6:,.0f} MB")
        measure(folder, events, photo)


if __name__ == "__main__":
    main()
