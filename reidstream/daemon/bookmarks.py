"""How far each camera's reports have been used, stored in the same transaction as what they changed.

Workers send a restarted matcher every report that its predecessor had not acknowledged. Used twice, those would put
a person beside their own stored track, and so prove them to be somebody else.
"""

from collections.abc import Mapping

from msgspec import msgpack

from reidstream.wire.messages import Report

_PREFIX = "bookmark/"


class Bookmarks:
    def __init__(self, records: Mapping[str, bytes], fatal: tuple[int, int] = (0, 0)) -> None:
        """`fatal` is the run and number of the report that the last matcher died over."""
        stored = [value for key, value in records.items() if key.startswith(_PREFIX)]
        self._used = dict(sorted([fatal, *(msgpack.decode(value, type=tuple[int, int]) for value in stored)]))
        self._moved: dict[str, tuple[int, int]] = {}

    def used_before(self, run: int) -> int:
        """The last of this run's reports that an earlier matcher used."""
        return self._used.get(run, 0)

    def move(self, camera: str, report: Report) -> None:
        self._moved[camera] = (report.run, report.seq)

    def take_changes(self) -> dict[str, bytes]:
        moved, self._moved = self._moved, {}
        return {_PREFIX + camera: msgpack.encode(place) for camera, place in moved.items()}
