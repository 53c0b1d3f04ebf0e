"""`run`, `worker`, `matcher`, `check` and `keys`: the commands that start and set up the daemon."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer
from typer import Argument, Option

if TYPE_CHECKING:
    from reidstream.daemon.plan import Role

Sources = Annotated[
    list[str] | None,
    Argument(metavar="[[NAME=]SOURCE]...", help="A video file, a folder of frames, an RTSP URL or /dev/videoN."),
]
Config = Annotated[Path | None, Option(metavar="FILE", help="The settings, in TOML. SIGHUP reads them again.")]
Model = Annotated[Path | None, Option(metavar="FILE", help="A model made by `train`, for the packaged one.")]
State = Annotated[Path | None, Option(metavar="DIR", help="Keep the gallery and the history here.")]
Listen = Annotated[str | None, Option(metavar="[HOST:]PORT", help="Serve the console, /metrics and /healthz.")]


def run(
    sources: Sources = None,
    config: Config = None,
    model: Model = None,
    state: State = None,
    listen: Listen = None,
    mot: Annotated[Path | None, Option(metavar="DIR", help="Write MOTChallenge tracks here at the end.")] = None,
    video: Annotated[
        Path | None, Option(metavar="DIR", help="Write each recording here at the end, with boxes and ids.")
    ] = None,
) -> None:
    """Track people across cameras, and print events as JSON Lines."""
    _supervise("run", config, sources, {"model": model, "state.folder": state, "console.listen": listen}, mot, video)


def worker(
    sources: Sources = None,
    config: Config = None,
    matcher: Annotated[str | None, Option(metavar="[HOST:]PORT", help="Where the matcher takes workers.")] = None,
    key: Annotated[Path | None, Option(metavar="FILE", help="This host's key, made by `keys`.")] = None,
) -> None:
    """Watch cameras for a matcher on another host."""
    _supervise("worker", config, sources, {"hosts.matcher": matcher, "hosts.key": key})


def matcher(
    config: Config = None,
    workers: Annotated[str | None, Option(metavar="[HOST:]PORT", help="Take workers on this address.")] = None,
    keys: Annotated[Path | None, Option(metavar="DIR", help="The folder made by `keys`.")] = None,
    model: Model = None,
    state: State = None,
    listen: Listen = None,
) -> None:
    """Match the people that other hosts' workers see, and print events."""
    options = {"hosts.listen": workers, "hosts.keys": keys, "model": model, "state.folder": state}
    _supervise("matcher", config, None, {**options, "console.listen": listen})


def check(
    sources: Sources = None,
    config: Config = None,
    model: Model = None,
    cameras: Annotated[bool, Option(help="Connect to each camera.")] = True,
    show: Annotated[bool, Option("--show", help="Print the settings as understood, in JSON.")] = False,
) -> None:
    """Validate the settings and try each camera.

    Exits 2 for bad settings, and 1 when a camera does not work.
    """
    _begin("check")
    from reidstream import settings
    from reidstream.daemon.check import shown, try_cameras
    from reidstream.daemon.plan import prepare

    loaded = settings.load(config, sources or (), {"model": model})
    plan = prepare(loaded, "worker" if loaded.hosts.matcher and not loaded.hosts.listen else "run")
    print(shown(loaded) if show else "The settings are valid.")
    failures = 0
    for works, line in try_cameras(plan) if cameras else ():
        print(line, flush=True)
        failures += not works
    _leave(1 if failures else 0)


def keys(
    folder: Annotated[Path, Argument(metavar="DIR", help="The matcher's folder of keys. It is made if need be.")],
    hosts: Annotated[list[str], Argument(metavar="HOST...", help="A name for each host that will run workers.")],
) -> None:
    """Make the keys that let workers on other hosts reach the matcher."""
    from reidstream.wire.keys import make

    for host, file in zip(hosts, make(folder, hosts), strict=True):
        typer.echo(f"Move {file} to {host}, and give it to `reidstream worker --key`.")
    typer.echo(f"Give {folder} to `reidstream matcher --keys`, or send SIGHUP to a matcher that has it.")


def _supervise(
    role: "Role",
    config: Path | None,
    sources: list[str] | None,
    options: dict[str, object],
    mot: Path | None = None,
    video: Path | None = None,
) -> NoReturn:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])  # It would end a daemon that is still starting.
    gc.disable()  # Until the first fork. Importing makes no garbage, and looking for it costs a tenth of the time.
    _begin(role)
    from reidstream import settings
    from reidstream.daemon.supervisor import supervise

    _leave(supervise(lambda: settings.load(config, sources or (), options), role, mot, video))


def _begin(command: str) -> None:
    os.environ["SPT_NOENV"] = "1"  # Otherwise a new title overwrites the environment too.
    from setproctitle import setproctitle

    setproctitle(f"reidstream {command}")  # The arguments may hold passwords, which every user could list.
    from reidstream.log import start_logging

    start_logging()


def _leave(code: int) -> NoReturn:
    """Tearing down the interpreter would only cost time."""
    if sys.stdout:
        sys.stdout.flush()
    os._exit(code)


COMMANDS: list[Callable[..., None]] = [run, check, worker, matcher, keys]
