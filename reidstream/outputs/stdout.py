"""Events as JSON Lines on standard output."""

import os
import select
import sys

from reidstream.outputs.follower import BrokenError, Sink, UndeliveredError

BLOCKED_AFTER_SECONDS = 3


class Stdout(Sink):
    name = cursor_name = "stdout"
    batch = 16
    longest_pause_seconds = 0  # Waiting for room is the pause.

    def send(self, events: list[bytes]) -> int:
        if sys.__stdout__ is None:
            raise BrokenError("stdout is closed")
        descriptor = sys.__stdout__.fileno()
        # A pipe with room takes this much whole and at once, so a kill never leaves half a line in it.
        lines = [events[0] + b"\n"]
        for event in events[1:]:
            if sum(map(len, lines)) + len(event) >= select.PIPE_BUF:
                break
            lines.append(event + b"\n")
        try:
            if not select.select([], [descriptor], [], BLOCKED_AFTER_SECONDS)[1]:
                raise UndeliveredError("nothing is reading it")
            unwritten = b"".join(lines)
            while unwritten:
                unwritten = unwritten[os.write(descriptor, unwritten) :]
        except BrokenPipeError as error:
            raise BrokenError("stdout was closed by its reader") from error
        except OSError as error:
            raise BrokenError(f"cannot write to stdout: {error.strerror}") from error
        return len(lines)
