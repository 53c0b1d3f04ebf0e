"""A table as CSV or as JSON, a few thousand rows at a time."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from reidstream.state.tables import Table

ROWS_AT_ONCE = 5000
_TIMES = ("since", "until")
_FORMULA_SIGNS = ("=", "+", "-", "@")


def as_csv(table: Table) -> Iterator[bytes]:
    """Times are in ISO 8601 and UTC."""
    yield f"{','.join(table)}\r\n".encode()
    for piece in _pieces(table):
        columns = [_cells(name, column) for name, column in piece.items()]
        yield "\r\n".join([*map(",".join, zip(*columns, strict=True)), ""]).encode()


def as_json(table: Table) -> Iterator[bytes]:
    """An array of objects. Times are in Unix seconds, as in events."""
    row = msgspec.defstruct("Row", list(table), gc=False)
    yield b"["
    for number, piece in enumerate(_pieces(table)):
        objects = list(map(row, *(column.tolist() for column in piece.values())))
        yield b"," * bool(number) + msgspec.json.encode(objects)[1:-1]
    yield b"]\n"


FORMATS: dict[str, Callable[[Table], Iterator[bytes]]] = {"csv": as_csv, "json": as_json}


def _pieces(table: Table) -> Iterator[Table]:
    for start in range(0, len(next(iter(table.values()))), ROWS_AT_ONCE):
        piece = {name: column[start : start + ROWS_AT_ONCE] for name, column in table.items()}
        yield {name: column.round(3) if column.dtype.kind == "f" else column for name, column in piece.items()}


def _cells(name: str, column: NDArray[Any]) -> list[str]:
    if name in _TIMES:
        moments = np.rint(column * 1000).astype("datetime64[ms]")
        cells: list[str] = np.datetime_as_string(moments, timezone="UTC").tolist()
        return cells
    if column.dtype == object:
        return [_text(" > ".join(value) if isinstance(value, list) else value or "") for value in column]
    return msgspec.json.encode(column.tolist())[1:-1].decode().split(",")  # Many times quicker than `str`.


@lru_cache(4096)
def _text(text: str) -> str:
    """Quoted, and marked as text where a spreadsheet would take it for a formula."""
    if text.lstrip().startswith(_FORMULA_SIGNS):
        text = f"'{text}"
    return '"{}"'.format(text.replace('"', '""')) if text else ""
