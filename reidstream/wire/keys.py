"""CURVE keys: making them, and reading their files."""

import os
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
import zmq
from msgspec import Meta, Struct
from zmq.utils import z85

from reidstream.errors import InputError
from reidstream.settings.files import read_text

Key = Annotated[bytes, Meta(min_length=32, max_length=32)]
K = TypeVar("K")


class PublicKey(Struct, frozen=True, forbid_unknown_fields=True):
    public: Key


class MatcherKey(PublicKey, frozen=True):
    secret: Key


class WorkerKey(MatcherKey, frozen=True):
    matcher: Key  # The matcher's public key, by which the worker knows it.


class MatcherKeys(Struct, frozen=True):
    own: MatcherKey
    allowed: frozenset[bytes]


def make(folder: Path, hosts: Sequence[str]) -> list[Path]:
    """Make a key for each host, and the matcher's if there is none yet. Returns the hosts' files."""
    files = [folder / f"{host}.secret" for host in hosts]
    for host, file in zip(hosts, files, strict=True):
        if not re.fullmatch(r"\w[\w.-]{0,62}", host, re.ASCII) or host == "matcher" or hosts.count(host) > 1:
            raise InputError(f"{host!r} cannot name a key: use letters, digits, '.' and '-', once, and not 'matcher'")
        if os.path.lexists(file) or os.path.lexists(_allowance(folder, host)):
            raise InputError(f"{host} has a key already; to replace it, delete {file} and {_allowance(folder, host)}")
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        (folder / "allowed").mkdir(0o700, exist_ok=True)
        if not (folder / "matcher.secret").exists():
            _write(folder / "matcher.secret", MatcherKey(*_pair()))
        matcher = _read(folder / "matcher.secret", MatcherKey)
        for host, file in zip(hosts, files, strict=True):
            key = WorkerKey(*_pair(), matcher.public)
            _write(file, key)
            _write(_allowance(folder, host), PublicKey(key.public))
    except OSError as error:
        raise InputError(f"cannot write keys in {folder}: {error.strerror}") from error
    return files


def of_matcher(folder: Path) -> MatcherKeys:
    own = _read(folder / "matcher.secret", MatcherKey)
    return MatcherKeys(own, frozenset(_read(file, PublicKey).public for file in folder.glob("allowed/*.public")))


def of_worker(file: Path) -> WorkerKey:
    return _read(file, WorkerKey)


def _allowance(folder: Path, host: str) -> Path:
    return folder / "allowed" / f"{host}.public"


def _pair() -> tuple[bytes, bytes]:
    public, secret = zmq.curve_keypair()
    return z85.decode(public), z85.decode(secret)


def _write(file: Path, key: PublicKey) -> None:
    file.touch(0o600, exist_ok=False)
    file.write_text("".join(f'{name} = "{base64}"\n' for name, base64 in msgspec.to_builtins(key).items()))


def _read(file: Path, kind: type[K]) -> K:
    try:
        return msgspec.convert(tomllib.loads(read_text(file, "key file", 1024)), kind)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{file} is damaged, or is not the kind of key that is needed here: {error}") from error
