"""Live cameras on one core: how late events are, and what processor time and memory the cameras take.

Usage: python -m tools.live_benchmark [--cameras 16] [--seconds 120]

The cameras are the four views of the pets and terrace scenes in ../shared, over RTSP from mediamtx. Each further set of
four starts some seconds later. The daemon has the last core to itself, and the server plays on the others.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from tests.support.needs import shared
from tests.support.processes import Daemon, arguments_of, fetch, free_port, metric, wait_until
from tests.support.rtsp import RtspServer

VIEWS = ("pets/high", "pets/low", "terrace/c0", "terrace/c1")
STAGGER_SECONDS = 8
SETTLE_SECONDS = 5
GOAL_SECONDS = 0.5


def measure(cameras, seconds, folder):
    *others, core = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, others or [core])
    with RtspServer(folder) as server:
        urls = []
        for number in range(cameras):
            time.sleep(STAGGER_SECONDS if number and not number % len(VIEWS) else 0)
            name = f"{VIEWS[number % len(VIEWS)].replace('/', '-')}-{number // len(VIEWS)}"
            urls.append(f"{name}={server.play(name, shared(f'data/scenes/{VIEWS[number % len(VIEWS)]}.mp4'))}")
        port, started = free_port(), time.time()
        arguments = ("run", *urls, "--listen", port, "--state", folder / "state")
        with Daemon(*arguments, prefix=("taskset", "--cpu-list", core)) as daemon:
            wait_until(lambda: len(daemon.found(state="up")) >= cameras, lambda: f"every camera:\n{daemon.log}")
            time.sleep(SETTLE_SECONDS)
            family, skipped = daemon.family(), len(daemon.events)
            before, began = _totals(family, port), time.monotonic()
            time.sleep(seconds)
            used = {name: total - before[name] for name, total in _totals(family, port).items()}
            seconds = time.monotonic() - began
            megabytes = {arguments_of(member.pid): member.memory_full_info().pss / 1e6 for member in family}
            told = list(zip(daemon.arrivals, daemon.events, strict=False))[skipped:]
    delays = 1000 * np.array([arrival - event["time"] for arrival, event in told if "person" in event])
    bounds = sorted(bound for bound in used if isinstance(bound, float))
    reports = used[bounds[-1]]
    workers = [size for title, size in megabytes.items() if "worker" in title]
    return {
        "cameras": cameras,
        "first event, s": round(daemon.arrivals[0] - started, 2),
        "cameras that went down": sum(event.get("state") == "down" for _, event in told),
        "events about people": len(delays),
        "their delay, ms (median, 99%, worst)": np.percentile(delays, [50, 99, 100]).round().tolist(),
        "events within 500 ms, %": round(100 * np.mean(delays <= 1000 * GOAL_SECONDS), 2),
        # An event's time may be that of a newer frame from another camera, so this is the stricter figure.
        "reports matched within 500 ms of their frame, %": round(100 * used[GOAL_SECONDS] / reports, 2),
        "99% of reports within, s": next(bound for bound in bounds if used[bound] >= 0.99 * reports),
        "frames dropped, %": round(100 * used["dropped"] / used["frames"], 2),
        "share of the core, % (all, matcher)": [round(100 * used[name] / seconds) for name in ("cpu", "matcher")],
        "PSS, MB (largest worker, all processes)": [round(max(workers)), round(sum(megabytes.values()))],
    }


def _totals(family, port):
    families = text_string_to_metric_families(fetch(f"http://127.0.0.1:{port}/metrics"))
    (lag,) = (family for family in families if family.name == "reidstream_lag_seconds")
    return {
        **{float(sample.labels["le"]): sample.value for sample in lag.samples if "le" in sample.labels},
        "cpu": sum(sum(member.cpu_times()[:2]) for member in family),
        "matcher": metric(port, "reidstream_matcher_process_cpu_seconds_total"),
        "frames": metric(port, "reidstream_camera_frames_total"),
        "dropped": metric(port, "reidstream_camera_dropped_frames_total"),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cameras", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=120)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name, value in measure(options.cameras, options.seconds, Path(folder)).items():
            print(f"{name}: {value}")
