"""Server-sent events. Each client is a cursor on the history, so a slow one holds up only itself."""

import asyncio
import time
from collections.abc import AsyncIterator

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from reidstream.console.routing import parameters
from reidstream.state import queries
from reidstream.state.history import History
from reidstream.wire.sightings import Count

MOST_CLIENTS = 64
BATCH = 500
POLL_SECONDS = 0.05
KEEP_ALIVE_SECONDS = 15


class _Start(msgspec.Struct, forbid_unknown_fields=True):
    after: Count | None = None


class EventStream:
    def __init__(self, history: History) -> None:
        self.ending = False  # Once set, each client is sent what is left and let go.
        self._history = history
        self._clients = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        after = parameters(request, _Start).after
        if resumed := request.headers.get("last-event-id"):
            after = msgspec.convert(resumed, Count, strict=False)
        if self._clients >= MOST_CLIENTS:
            raise HTTPException(429, f"{MOST_CLIENTS} streams are open already")
        newest = self._history.newest_seq
        # A number from the future is from a run that kept no state, so all of this run is news to its client.
        messages = self._messages(newest if after is None else after if after <= newest else 0)
        response = StreamingResponse(messages, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})
        self._clients += 1
        try:
            await response(scope, receive, send)
        finally:
            self._clients -= 1

    async def _messages(self, seq: int) -> AsyncIterator[bytes]:
        yield b"retry: 1000\nid: %d\n\n" % seq  # A browser that is cut off before its first event resumes from here.
        spoke_at = time.monotonic()
        while (newest := self._history.newest_seq) > seq or not self.ending:
            if newest > seq:
                rows = await run_in_threadpool(queries.events_after, self._history.database, seq, BATCH)
                seq = rows[-1][0] if rows else newest
                yield b"".join(b"id: %d\ndata: %b\n\n" % row for row in rows)
            elif time.monotonic() - spoke_at >= KEEP_ALIVE_SECONDS:
                spoke_at = time.monotonic()
                yield b":\n\n"
            else:
                await asyncio.sleep(POLL_SECONDS)
