"""The whole of the settings, and the reading of their file."""

import difflib
import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, inspect

from reidstream.errors import InputError
from reidstream.settings.cameras import MOST_CAMERAS, Camera, from_argument, named
from reidstream.settings.files import read_text
from reidstream.settings.matching import Matching
from reidstream.settings.networks import DetectorSettings
from reidstream.settings.outputs import Console, Mqtt, Pub, State, Text, Webhook
from reidstream.settings.urls import is_url

MOST_BYTES = 2**20
_PATH_KEYS = ("source", "model", "file", "folder", "keys", "key")  # And all that end in `_file`.


class Hosts(Struct, frozen=True, forbid_unknown_fields=True):
    """Where the matcher takes other hosts' workers, and where such a worker finds it."""

    listen: Text | None = None
    keys: Text | None = None
    matcher: Text | None = None
    key: Text | None = None


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    cameras: Annotated[tuple[Camera, ...], Meta(max_length=MOST_CAMERAS)] = ()
    model: Text | None = None
    provider: Text = "CPU"
    start: Annotated[datetime, Meta(tz=True)] | None = None
    stall_seconds: Annotated[int, Meta(ge=3, le=3600)] = 15
    detector: DetectorSettings = DetectorSettings()
    matching: Matching = Matching()
    hosts: Hosts = Hosts()
    state: State = State()
    console: Console = Console()
    mqtt: Mqtt | None = None
    webhooks: Annotated[tuple[Webhook, ...], Meta(max_length=32)] = ()
    pub: Pub | None = None

    def __post_init__(self) -> None:
        if self.start and not 1970 <= self.start.year < 3000:
            raise ValueError("`start` must lie between the years 1970 and 2999")


def load(path: Path | None, sources: Sequence[str] = (), options: dict[str, object] | None = None) -> Settings:
    """Read the file, add `[NAME=]SOURCE` arguments, and set the options, such as `state.folder`, that were given."""
    tables = msgspec.to_builtins(_read(path) if path else Settings())
    tables["cameras"] = [*tables["cameras"], *map(from_argument, sources)]
    for dotted, value in (options or {}).items():
        if value is not None:
            table, _, key = dotted.rpartition(".")
            (tables[table] if table else tables)[key] = str(value)
    settings = _validated(tables, "the command line")
    cameras = named(settings.cameras)
    for name, count in Counter(camera.name for camera in cameras).items():
        if count > 1:
            raise InputError(f"{count} sources have the name {name!r}; give each its own, as NAME=SOURCE")
    return msgspec.structs.replace(settings, cameras=cameras)


def _read(path: Path) -> Settings:
    try:
        tables = tomllib.loads(read_text(path, "settings file", MOST_BYTES))
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply") from error
    _validated(tables, str(path))
    _anchor(tables, path.absolute())
    return _validated(tables, str(path))


def _validated(tables: dict[str, Any], origin: str) -> Settings:
    try:
        return msgspec.convert(tables, Settings)
    except (msgspec.ValidationError, UnicodeError) as error:
        problem, _, place = str(error).partition(" - at `$.")
        if unknown := re.fullmatch("Object contains unknown field `(.*)`", problem, re.DOTALL):
            problem = _unknown(unknown[1][:100])
        raise InputError(": ".join(filter(None, (origin, place.rstrip("`"), problem)))) from error


def _unknown(key: str) -> str:
    known = set(key_names(inspect.type_info(Settings)))
    if key in known:
        return f"the setting {key!r} belongs in another table, or above the first"
    guesses = difflib.get_close_matches(key.lower(), known, 1)
    return f"unknown setting {key!r}" + "".join(f" (did you mean {guess!r}?)" for guess in guesses)


def key_names(kind: inspect.Type) -> Iterator[str]:
    if isinstance(kind, inspect.StructType):
        for field in kind.fields:
            yield field.name
            yield from key_names(field.type)
    elif isinstance(kind, inspect.UnionType):
        for member in kind.types:
            yield from key_names(member)
    elif isinstance(kind, inspect.CollectionType):
        yield from key_names(kind.item_type)


def _anchor(value: object, path: Path) -> None:
    """Make the file's paths start at its own folder, so that it means the same wherever the command is run."""
    if isinstance(value, list):
        for item in value:
            _anchor(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, str) and "\0" in item:
                raise InputError(f"{path}: {key}: holds a null character")
            if (key in _PATH_KEYS or key.endswith("_file")) and not is_url(item):
                value[key] = str(path.parent / item)
            else:
                _anchor(item, path)
