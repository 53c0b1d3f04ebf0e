"""For each scene: IDF1, and the CPU seconds of all of `reidstream run`'s processes as a multiple of decoding alone.

Usage: python -m tools.benchmark [--variants FOLDER] [--repeat N] SCENE... [-- RUN'S OPTIONS]

A scene is a folder of <camera>.mp4, with <camera>.truth.txt if it is to be scored. --variants also runs harder copies
of each scene, which it keeps in FOLDER. With --repeat, each CPU figure is the least of N runs, taken in turn.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av

from tools import crowd, scoring, variants

LATE_CLOCK_SECONDS = 0.5


def decoding_seconds(videos):
    began = time.process_time()
    for video in videos:
        with av.open(video) as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_count = 1
            for _ in container.decode(stream):
                pass
    return time.process_time() - began


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(scene, videos, folder, options):
    """The events, and the CPU seconds that they took."""
    sources = list(videos)
    if scene.name.endswith("+late-clock"):
        late = f"[[cameras]]\nsource = {json.dumps(str(sources.pop(0)))}\noffset_seconds = {LATE_CLOCK_SECONDS}\n"
        (folder / "settings.toml").write_text(late)
        options = [*options, "--config", folder / "settings.toml"]
    before = children_seconds()
    command = [sys.executable, "-m", "reidstream", "run", *sources, "--mot", folder, *options]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return [json.loads(line) for line in done.stdout.splitlines()], children_seconds() - before


def measure(scene, repeat, options):
    videos, floors, costs = sorted(scene.absolute().glob("*.mp4")), [], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for _ in range(repeat):
            floors.append(decoding_seconds(videos))
            events, cost = run(scene, videos, folder, options)
            costs.append(cost)
        line = (
            f"{scene.name:22} cpu={min(costs):5.1f}s decoding={min(floors):5.2f}s ratio={min(costs) / min(floors):4.1f}"
        )
        if not any(scene.glob("*.truth.txt")):
            return f"{line} tracks={sum(event['type'] == 'leave' for event in events)}"
        first = scoring.score(scene, folder / "first").idf1
        wait = statistics.median(scoring.waits(scene, events))
        return f"{line} {scoring.score(scene, folder)} first={first:.1f} wait={wait:.2f}s"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenes", nargs="+", type=Path)
    parser.add_argument("--variants", type=Path)
    parser.add_argument("--repeat", type=int, default=1)
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    given = parser.parse_args(sys.argv[1:split])
    for scene in given.scenes:
        copies = []
        if given.variants:
            copies = [variants.write(scene, given.variants, name) for name in variants.VARIANTS]
            copies.append(crowd.write(scene, given.variants))
        for copy in [scene, *copies]:
            print(measure(copy, given.repeat, sys.argv[split + 1 :]), flush=True)


if __name__ == "__main__":
    main()
