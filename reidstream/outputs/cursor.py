"""How far an output has got."""

from pathlib import Path

from reidstream.state.slips import Slip


class Cursor:
    """The number of the last event that an output delivered. A new output begins with the next event."""

    def __init__(self, file: Path | None, newest_seq: int) -> None:
        self._slip = Slip(file, newest_seq) if file else None
        self.is_kept = self._slip is not None
        self.seq = min(self._slip.found, newest_seq) if self._slip else newest_seq

    def advance(self, seq: int) -> None:
        self.seq = seq
        if self._slip:
            self._slip.save(seq)

    def close(self) -> None:
        if self._slip:
            self._slip.close()
