"""What a matcher leaves for its successor, in memory that the supervisor holds, so that it needs no state folder."""

import ctypes
import mmap
from collections.abc import Mapping
from typing import Self

from reidstream.matcher.records import HEADER


class Handover(ctypes.Structure):
    _fields_ = (
        # The event stream goes on, so no seq or id that may have been announced can be used again.
        ("seq", ctypes.c_int64),
        ("_header", ctypes.c_char * 1024),  # The identifier's record of its last ids, in hexadecimal.
        # The report being matched, or report 0. If it killed the matcher, it must not be sent to kill the next.
        ("run", ctypes.c_int64),
        ("report", ctypes.c_int64),
    )

    @classmethod
    def shared(cls) -> Self:
        """All processes forked afterwards see the same one."""
        return cls.from_buffer(mmap.mmap(-1, ctypes.sizeof(cls)))

    @property
    def records(self) -> dict[str, bytes]:
        return {HEADER: bytes.fromhex(self._header.decode())} if self._header else {}

    def note(self, events: int, changes: Mapping[str, bytes | None]) -> None:
        """Call before that many events are published."""
        self.seq += events
        if header := changes.get(HEADER):
            self._header = header.hex().encode()
