"""A second copy of the counters, so that no `seq` or id is used again after damage or after restoring a backup."""

from collections.abc import Mapping
from pathlib import Path
from sqlite3 import Connection

from msgspec import Struct

from reidstream.matcher.records import HEADER
from reidstream.state.database import store_record
from reidstream.state.slips import Slip


class _Counters(Struct):
    seq: int = 0
    header: bytes = b""  # The matcher's record of its last ids.
    fingerprint: str | None = None  # Of the model that the header speaks of.


class Numbers:
    def __init__(self, folder: Path, connection: Connection) -> None:
        """Brings the database's counters up to the copy's."""
        self._slip = Slip(folder / "numbers", _Counters())
        self._counters = copy = self._slip.found
        seq, fingerprint = connection.execute(
            "SELECT seq, (SELECT fingerprint FROM models WHERE id = progress.model) FROM progress"
        ).fetchone()
        if copy.seq > seq:
            connection.execute("UPDATE progress SET seq = ?", (copy.seq,))
            if copy.header:
                if fingerprint != copy.fingerprint:  # The header would misdescribe the other records.
                    connection.execute("DELETE FROM records")
                store_record(connection, HEADER, copy.header)

    def note(self, seq: int, changes: Mapping[str, bytes | None], fingerprint: str | None) -> None:
        self._counters.seq = seq
        if header := changes.get(HEADER):
            self._counters.header, self._counters.fingerprint = header, fingerprint or self._counters.fingerprint
        self._slip.save(self._counters)

    def close(self) -> None:
        self._slip.close()
