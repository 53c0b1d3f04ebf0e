"""Runs the daemon on the drawn scene, as a user would, and tells what it decides."""

import json
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec
import typer

from reidstream.demo.concourse import concourse
from reidstream.demo.film import film
from reidstream.demo.judge import NOBODY, Judge
from reidstream.demo.world import Scene
from reidstream.events import AboutPerson, Appear, Camera, Event, Match, Merge, Reassign
from reidstream.settings.address import Address

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
VERDICTS = {True: typer.style("right", "green"), False: typer.style("WRONG", "red", bold=True), None: ""}


def show(listen: Address | None, state: Path | None, *, keep_open: bool) -> int:
    """Returns the daemon's exit code."""
    scene = concourse()
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    typer.echo(f"Drawing {len(scene.walkers)} people who walk past three cameras: two overlap, and one is further on.")
    with tempfile.TemporaryDirectory(prefix="reidstream-demo-") as name:
        folder = Path(name)
        judge = Judge(film(scene, folder), scene.fps)
        with _start_daemon(scene, folder, listen, state) as daemon:
            try:
                for number in STOP_SIGNALS:
                    signal.signal(number, lambda *_: daemon.terminate())
                assert daemon.stdout
                events: Iterator[Event] = map(msgspec.json.Decoder(Event).decode, daemon.stdout)
                began = _tell_one_lap(events, scene, judge, listen)
                if began:
                    _sum_up(scene, judge)
                if not keep_open:
                    daemon.terminate()
                elif began:
                    typer.echo(f"The scene plays on in a loop at http://{listen}/ until you press Ctrl-C.")
            except BaseException:
                daemon.terminate()
                raise
            finally:
                for _ in daemon.stdout or ():  # It does not stop before its last events are read.
                    pass
    return daemon.returncode if daemon.returncode >= 0 else 128 - daemon.returncode


def _start_daemon(scene: Scene, folder: Path, listen: Address | None, state: Path | None) -> "subprocess.Popen[bytes]":
    loop = "loop = true\n" if listen else ""
    config = folder / "demo.toml"
    config.write_text(
        "".join(f"[[cameras]]\nsource = {json.dumps(view.name + '.mp4')}\n{loop}" for view in scene.views)
    )
    options = {"--config": config, "--listen": listen, "--state": state}
    arguments = [f"{option}={value}" for option, value in options.items() if value]
    # -P: a folder named reidstream where the user stands must not be taken for the package.
    return subprocess.Popen([sys.executable, "-P", "-m", "reidstream", "run", *arguments], stdout=subprocess.PIPE)


def _tell_one_lap(events: Iterator[Event], scene: Scene, judge: Judge, listen: Address | None) -> bool:
    """False when the daemon never began."""
    starts: dict[str, float] = {}
    for event in events:
        if isinstance(event, Camera):
            if event.state == "up":
                if not starts:
                    typer.echo(f"The scene plays in real time. Watch it at http://{listen}/\n" if listen else "")
                starts.setdefault(event.camera, event.time)
        elif event.camera in starts:
            seconds = event.time - starts[event.camera]
            if event.since - starts[event.camera] >= scene.seconds:
                break
            verdict = judge.take(event, seconds)
            if news := _news(event):
                walker = judge.walker_of(event.track)
                truth = "nobody" if walker == NOBODY else scene.walkers[walker - 1].outfit.name
                typer.echo(
                    f"{seconds:5.1f} s  {event.camera:<8}  {truth:<17}  {news:<46}  {VERDICTS[verdict]}".rstrip()
                )
    return bool(starts)


def _news(event: AboutPerson) -> str | None:
    match event:
        case Appear():
            return f"person {event.person}, new"
        case Match():
            gap = event.since - event.last_seen
            seen = f"{gap:.0f} s after {event.last_camera}" if gap >= 0.5 else f"also in {event.last_camera}"
            return f"person {event.person}, {seen} ({event.confidence:.0%} sure)"
        case Merge():
            return f"correction: person {event.person} is person {event.into}"
        case Reassign():
            return f"correction: person {event.person}, not {event.previous}"
    return None


def _sum_up(scene: Scene, judge: Judge) -> None:
    typer.secho(f"\n{judge.right} of {judge.right + judge.wrong} matches were right.", bold=True)
    typer.echo(
        f"{len(scene.walkers)} people were drawn, {judge.people} were counted, "
        f"and {judge.followed} had one id of their own throughout."
    )
