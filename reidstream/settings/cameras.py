"""The `[[cameras]]` tables, and the `[NAME=]SOURCE` arguments that stand for them."""

import dataclasses
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

from reidstream.errors import InputError
from reidstream.settings import urls
from reidstream.settings.outputs import Text
from reidstream.settings.secrets import read_secret

MOST_CAMERAS = 1024
LONGEST_NAME = 100
NAME_PATTERN = rf"\A[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{{1,{LONGEST_NAME}}}\Z"

Share = Annotated[float, Meta(ge=0, le=1)]
Patience = Annotated[float, Meta(ge=0, le=86_400)]


class Camera(Struct, frozen=True, forbid_unknown_fields=True):
    source: Text
    name: str = ""  # Filled in by `named`.
    user: Text | None = None
    password: Text | None = None
    password_env: Text | None = None
    password_file: Text | None = None
    transport: Literal["tcp", "udp"] = "tcp"
    verify: bool = True
    ca_file: Text | None = None
    decoder: Text = "software"
    timeout_seconds: Annotated[float, Meta(ge=1, le=120)] = 5
    fps: Annotated[float, Meta(ge=0.1, le=1000)] = 25
    offset_seconds: Annotated[float, Meta(ge=0, le=1e8)] = 0
    loop: bool = False
    ignore: Annotated[tuple[tuple[Share, Share, Share, Share], ...], Meta(max_length=100)] = ()
    blank_seconds: Patience = 10
    frozen_seconds: Patience = 60

    def __post_init__(self) -> None:
        if self.loop and self.live:
            raise ValueError("`loop` is for recordings")
        if any(left >= right or top >= bottom for left, top, right, bottom in self.ignore):
            raise ValueError("a zone in `ignore` is empty; write it as [left, top, right, bottom]")

    @property
    def live(self) -> bool:
        """A network stream or a USB camera, as opposed to a recording."""
        return urls.is_url(self.source) or self.source.startswith(("/dev/video", "/dev/v4l/"))

    @property
    def endless(self) -> bool:
        return self.live or self.loop

    def locate(self) -> urls.Url | Path:
        """The source, with its password fetched from wherever it is kept."""
        if not urls.is_url(self.source):
            return Path(self.source)
        url = urls.parse(self.source)
        what = f"the password of camera {self.name!r}"
        password = read_secret(what, self.password, self.password_env, self.password_file)
        if password and url.password:
            raise InputError(f"{what} is given in more than one way")
        url = dataclasses.replace(url, user=self.user or url.user, password=password or url.password)
        if password and not url.user:
            raise InputError(f"camera {self.name!r} has a password but no `user`")
        url.reveal()  # Refuses a login that is too long.
        return url


def from_argument(argument: str) -> dict[str, str]:
    """Names, paths and URLs may all hold `=`, so split at the first one that leaves a source."""
    readings = [("", argument)] + [(argument[: m.start()], argument[m.end() :]) for m in re.finditer("=", argument)]
    real = (reading for reading in readings if urls.is_url(reading[1]) or os.path.lexists(reading[1]))
    name, source = next(real, readings[:2][-1])
    return {"name": name, "source": source}


def named(cameras: Sequence[Camera]) -> tuple[Camera, ...]:
    """Name a recording after its stem, and a stream after its host and path."""
    uses: Counter[str] = Counter()
    result = []
    for camera in cameras:
        url = urls.parse(camera.source) if urls.is_url(camera.source) else None
        name = camera.name
        if not name and url:
            name = re.sub(r"[^\w.]+", "-", url.host + url.path).strip("-")[: LONGEST_NAME - 5]
            uses[name] += 1
            if uses[name] > 1:  # A recorder's channels often differ only in their queries, which may hold secrets.
                name += f"-{uses[name]}"
        elif not name:
            path = Path(camera.source).absolute()
            name = path.name if os.path.isdir(path) else path.stem  # noqa: PTH112 - Path's raises for long names.
        if not re.match(NAME_PATTERN, name):
            raise InputError(
                f"{name[: LONGEST_NAME + 1]!r} cannot name a camera: "
                f"a name has 1 to {LONGEST_NAME} characters, and no control characters"
            )
        result.append(structs.replace(camera, name=name))
    return tuple(result)
