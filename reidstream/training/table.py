"""A CSV file of path, person and camera, as people and spreadsheets write it."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from reidstream.errors import InputError
from reidstream.training.files import looks_like_image
from reidstream.training.layouts import Entry, label

SUFFIXES = {".csv", ".tsv", ".txt"}
MAX_BYTES = 256 * 2**20
_TITLE_ROWS = 50
_REMARK = re.compile(r"#|```|total$", re.IGNORECASE)
# What spreadsheets and data frames write for an unknown value. Read as a name, it would make strangers one person.
_BLANK = re.compile(r"|-+|\?+|nan|n/?a|null|none|unknown|-?inf(inity)?|#[\w/]+[!?]|#n/a", re.IGNORECASE)
_HEADINGS = {
    "path": {"path", "file", "filename", "filepath", "image", "imagepath"},
    "person": {"person", "personid", "pid", "identity"},
    "camera": {"camera", "cameraid", "cam", "camid"},
}


def read(path: Path) -> list[Entry]:
    """Paths are relative to the file's folder. The camera column may be absent."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than {MAX_BYTES >> 20} MiB")
        text = path.read_text("utf-8-sig")
        return _entries(path, text, *_dialect(path, text))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error
    except (OSError, csv.Error) as error:
        raise InputError(f"cannot read {path}: {error}") from error


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells) and not (_REMARK.match(cells[0]) and not any(map(looks_like_image, cells))):
            yield reader.line_num, cells


def _columns(cells: list[str]) -> dict[str, list[int]]:
    words = [re.sub(r"[\W_]", "", cell).casefold() for cell in cells]
    found = {kind: [index for index, word in enumerate(words) if word in names] for kind, names in _HEADINGS.items()}
    return found if found["path"] and found["person"] else {}


def _dialect(path: Path, text: str) -> tuple[str, int, dict[str, int]]:
    """The separator, the line after which the data begins, and where each column is."""
    for separator in ",;\t|":
        for line, cells in islice(_rows(text, separator), _TITLE_ROWS):
            if columns := _columns(cells):
                if twice := [kind for kind, places in columns.items() if len(places) > 1]:
                    raise InputError(f"{path}, line {line}: more than one column could be the {twice[0]}")
                return separator, line, {kind: places[0] for kind, places in columns.items() if places}
            if len(cells) in (2, 3) and looks_like_image(cells[0]):
                if line > next(_rows(text, separator))[0]:
                    break  # What is above may be a header that puts the columns in another order.
                return separator, 0, dict(zip(_HEADINGS, range(len(cells)), strict=False))
    raise InputError(f"{path} needs a header row that names the columns path, person and camera")


def _entries(path: Path, text: str, separator: str, header: int, columns: dict[str, int]) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for line, cells in _rows(text, separator):
        if line <= header or _columns(cells):
            continue
        row = {kind: cells[index] if index < len(cells) else "" for kind, index in columns.items()}
        if not looks_like_image(row["path"]):
            raise InputError(f"{path}, line {line}: {row['path']!r} is not the path of an image")
        if empty := [kind for kind, cell in row.items() if _BLANK.fullmatch(cell)]:
            raise InputError(f"{path}, line {line}: the {empty[0]} is missing ({row[empty[0]]!r})")
        name = row["path"].replace("\\", "/")
        entry = Entry(name, label(row["person"]), label(row["camera"]) if "camera" in row else None)
        if entries.setdefault(name, entry) != entry:
            raise InputError(f"{path}, line {line}: {name} is listed earlier with another person or camera")
    return list(entries.values())
