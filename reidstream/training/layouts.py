"""Telling from the names of a data set's files who each image shows, and through which camera."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from reidstream.errors import InputError

Role = Literal["train", "probe", "gallery"]


class Entry(NamedTuple):
    name: str
    person: str
    camera: str | None = None
    role: Role | None = None  # In the data set's own published split.


Paths = Sequence[PurePosixPath]

_MARKET = re.compile(r"(-1|\d+)_c(\d+)[s_]", re.IGNORECASE)
_MARKET_ROLES: dict[str, Role] = {"bounding_box_train": "train", "query": "probe", "bounding_box_test": "gallery"}
_SEVEN_DIGITS = re.compile(r"(\d{4})(\d{3})\.")
_NUMBERED = re.compile(r"(?:person[_-]?)?(\d+)", re.IGNORECASE)
_CAMERA_FOLDER = re.compile(r"(cam(era)?|view)([\W_].*|\d+|[a-z]?)|c\d+", re.IGNORECASE)
_PERSON_FOLDER = re.compile(r"(person|id|p)[\W_]?\d+|\d{3,}", re.IGNORECASE)
_ETHZ = re.compile(r"(.*/)?seq\d+/p\d+/[^/]+", re.IGNORECASE)
_PRID_SHARED = 200  # Above this, one number means different people in its two cameras.
_FEW = 5  # More cameras than this is plausible, and so few people is not.


def label(text: str) -> str:
    """One spelling for a person or a camera: 007, 7 and 7.0 are equal, and so are upper and lower case."""
    text = " ".join(unicodedata.normalize("NFKC", text).replace("\0", "").split()).casefold()
    if re.fullmatch(r"\d([.,]\d+)?e\+\d\d?", text) and (value := Decimal(text.replace(",", "."))) == int(value):
        return str(int(value))
    return number[1] if (number := re.fullmatch(r"\+?0*(\d+)(?:[.,]0+)?", text)) else text


def _market(paths: Paths) -> list[Entry]:
    published = {path.parent.name.lower() for path in paths} >= _MARKET_ROLES.keys()
    entries = []
    for path in paths:
        found, role = _MARKET.match(path.name), _MARKET_ROLES.get(path.parent.name.lower()) if published else None
        if found and found[1] != "-1" and (role or not published):  # −1 marks junk, and 0 a stranger.
            entries.append(Entry(str(path), label(found[1]) if int(found[1]) else path.name, label(found[2]), role))
    return entries


def _cuhk01(paths: Paths) -> list[Entry]:
    found = ((path, _SEVEN_DIGITS.match(path.name)) for path in paths)
    return [Entry(str(path), label(name[1]), "a" if int(name[2]) <= 2 else "b") for path, name in found if name]


def _ilids(paths: Paths) -> list[Entry]:
    return [entry._replace(camera=None) for entry in _cuhk01(paths)]


def _ethz(paths: Paths) -> list[Entry]:
    return [Entry(str(path), "/".join(path.parts[-3:-1])) for path in paths if _ETHZ.fullmatch(str(path))]


def _cameras(paths: Paths) -> list[Entry]:
    found = ((path, _NUMBERED.match(path.name)) for path in _at_usual_depth(paths))
    return [Entry(str(path), label(name[1]), label(path.parent.name)) for path, name in found if name]


def _people(paths: Paths) -> list[Entry]:
    return [Entry(str(path), path.parent.name) for path in _at_usual_depth(paths)]


def _cameras_then_people(paths: Paths) -> list[Entry]:
    return [
        Entry(str(path), label(number[1] if number else path.parent.name), label(path.parent.parent.name))
        for path in _at_usual_depth(paths)
        for number in [_NUMBERED.fullmatch(path.parent.name)]
    ]


def _people_then_cameras(paths: Paths) -> list[Entry]:
    return [Entry(str(path), path.parent.parent.name, label(path.parent.name)) for path in _at_usual_depth(paths)]


def _prid(paths: Paths) -> list[Entry]:
    """As in its published protocol, those whom only the second camera saw are the distractors."""
    single = [path for path in paths if path.name.lower().startswith("person")]
    entries = _cameras(single) if single else _cameras_then_people(paths)
    numbered = (entry for entry in entries if entry.person.isdecimal())
    return [entry for entry in numbered if int(entry.person) <= _PRID_SHARED or entry.camera == "cam_b"]


LAYOUTS: dict[str, Callable[[Paths], list[Entry]]] = {
    "cameras": _cameras,
    "people": _people,
    "cameras/people": _cameras_then_people,
    "people/cameras": _people_then_cameras,
    "cuhk01": _cuhk01,
    "ilids": _ilids,
    "ethz": _ethz,
    "prid": _prid,
    "market": _market,
}


def _at_usual_depth(paths: Paths) -> Paths:
    depth = Counter(len(path.parts) for path in paths).most_common(1)[0][0]
    return [path for path in paths if len(path.parts) == depth]


def _mostly(pattern: re.Pattern[str], names: Sequence[str], whole: bool = True) -> bool:
    return 2 * sum(1 for name in names if (pattern.fullmatch if whole else pattern.match)(name)) > len(names)


def recognise(paths: Paths, root: str) -> str:
    """The layout's name. `root` names the folder or zip file that holds the paths."""
    usual = _at_usual_depth(paths)
    names, folders = [path.name for path in usual], {path.parent for path in usual}
    if _mostly(_MARKET, names, whole=False):
        return "market"
    if _mostly(_ETHZ, [str(path) for path in usual]):
        return "ethz"
    if len(folders) == 1 and _mostly(_SEVEN_DIGITS, names, whole=False):
        most_images = max(int(found[2]) for found in map(_SEVEN_DIGITS.match, names) if found)
        return "ilids" if most_images > 4 or "lids" in f"{root}/{usual[0]}".lower() else "cuhk01"
    if len(folders) == 1:
        raise InputError(f"cannot tell who the images in {root} show: give a folder per camera or per person, or a CSV")
    if _is_prid(usual, root):
        return "prid"
    outer = {folder.parent for folder in folders}
    if _mostly(_CAMERA_FOLDER, [path.parent.name for path in usual]):
        return "people/cameras" if len(outer) > _FEW else "cameras"
    if len({folder.name for folder in folders}) < len(folders):
        return "people/cameras" if len(outer) > len({folder.name for folder in folders}) else "cameras/people"
    return _cameras_or_people(usual, root)


def _is_prid(paths: Paths, root: str) -> bool:
    named = (re.search(r"(cam_[ab])/person_(\d+)", str(path).lower()) for path in paths)
    last = dict(sorted((found[1], int(found[2])) for found in named if found))
    hinted = re.search(r"prid|single_shot|multi_shot", f"{root}/{paths[0]}".lower())
    return len(last) == 2 and (bool(hinted) or last == {"cam_a": 385, "cam_b": 749})


def _cameras_or_people(paths: Paths, root: str) -> str:
    """Numbered files in named folders may be people in cameras, or frames of people."""
    views = {(entry.person, entry.camera) for entry in _cameras(paths)}
    recurring = sum(count > 1 for count in Counter(person for person, _ in views).values())
    folders = len({camera for _, camera in views})
    numbered = _mostly(_NUMBERED, [path.name for path in paths], whole=False)
    if not numbered or not recurring or _mostly(_PERSON_FOLDER, [path.parent.name for path in paths]):
        return "people"
    if folders <= _FEW or _mostly(re.compile("person", re.IGNORECASE), [path.name for path in paths], whole=False):
        return "cameras"
    if recurring <= max(_FEW, folders // 2):
        return "people"
    raise InputError(f"the folders in {root} may be cameras or people: give --layout cameras or --layout people")
