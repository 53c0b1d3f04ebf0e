"""`search`, `export` and `forget`: the commands that work on a state folder, whether or not a daemon holds it."""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from reidstream.errors import InputError

if TYPE_CHECKING:
    from reidstream.state.search import Hit

State = Annotated[Path | None, Option(metavar="DIR", help="The state folder.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="Settings that name the state folder.")]
Since = Annotated[
    str | None,
    Option(metavar="TIME", help="Only visits from this time on: 2026-03-31, 2026-03-31T14:30 or Unix seconds."),
]
Before = Annotated[str | None, Option(metavar="TIME", help="Only visits that began before this time.")]


def search(
    photo: Annotated[Path, Argument(metavar="PHOTO", help="A crop of one person, or a scene.")],
    state: State = None,
    config: Config = None,
    camera: Annotated[str | None, Option(metavar="NAME", help="Only visits to this camera.")] = None,
    since: Since = None,
    before: Before = None,
    box: Annotated[str | None, Option(metavar="L,T,W,H", help="Where the person is in the photo, in pixels.")] = None,
    limit: Annotated[int, Option(min=1, max=1000, metavar="N", help="How many people to list.")] = 10,
    json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the people in the history who look most like a photo."""
    _use_one_thread()
    import msgspec

    from reidstream.console.photo import MOST_BYTES, choose, parse_box
    from reidstream.state.database import Database
    from reidstream.state.search import Scope, Searcher
    from reidstream.state.times import parse_range

    scope = Scope(camera, *parse_range(since, before))
    with closing(Database.to_read(_folder(state, config))) as database:
        try:
            with photo.open("rb") as file:
                content = file.read(MOST_BYTES + 1)
        except OSError as error:
            raise InputError(f"cannot read the photo {photo}: {error.strerror}") from error
        choice = choose(content, None if box is None else parse_box(box))
        hits = Searcher(database).search(choice.crop, scope, limit)
    if box is None and len(choice.people) > 1:
        boxes = "  ".join(",".join(map(str, person)) for person in choice.people)
        typer.echo(f"Searching for the tallest person in the photo. Choose with --box: {boxes}", err=True)
    _write([msgspec.json.encode(hits) + b"\n" if json else _ranking(hits).encode()], None)


def export(
    table: Annotated[
        Literal["visits", "journeys", "visitors", "flows"],
        Argument(help="A row for each visit, each person, each camera, or each pair of cameras."),
    ] = "visits",
    state: State = None,
    config: Config = None,
    since: Since = None,
    before: Before = None,
    format: Annotated[
        Literal["csv", "json"] | None, Option(case_sensitive=False, help="CSV, unless the file's name ends in .json.")
    ] = None,
    output: Annotated[Path | None, Option(metavar="FILE", help="Write here, and not to stdout.")] = None,
) -> None:
    """Write visits, journeys, visitor counts or flows between cameras, as CSV or JSON."""
    _use_one_thread()
    from reidstream.state.database import Database
    from reidstream.state.export import FORMATS
    from reidstream.state.tables import TABLES, Visits
    from reidstream.state.times import parse_range

    folder, times = _folder(state, config), parse_range(since, before)
    if output and folder.resolve() in output.resolve().parents:
        raise InputError(f"{output} is in the state folder, where `forget` would not erase it; write it elsewhere")
    with closing(Database.to_read(folder)) as database:
        visits = Visits(database, *times)
    written_as = FORMATS[format or ("json" if output and output.suffix.lower() == ".json" else "csv")]
    _write(written_as(TABLES[table](visits)), output)


def forget(
    person: Annotated[int | None, Argument(metavar="[PERSON]", min=0, max=2**53 - 1, help="The id to erase.")] = None,
    state: State = None,
    config: Config = None,
    before: Annotated[str | None, Option(metavar="TIME", help="Erase everything before this time, or `now`.")] = None,
) -> None:
    """Erase one person, or everything before a time, from the gallery and the history."""
    if (person is None) == (before is None):
        raise InputError("give either a person's id or --before TIME")
    _use_one_thread()
    from reidstream.state.forgetting import Forget
    from reidstream.state.offline import forget_in
    from reidstream.state.times import parse_time

    done = forget_in(_folder(state, config), Forget(person, None if before is None else parse_time(before)))
    typer.echo(f"Erased {done.visits:,} visits and {done.events:,} events.")
    for copy in done.unsearched:
        typer.echo(f"{copy} is a damaged database that may still hold them. Delete it to finish.", err=True)
    if done.unsearched:
        raise typer.Exit(1)


def _use_one_thread() -> None:
    """Call before NumPy is imported. Its pool would only spin, on cores that the cameras need."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _folder(state: Path | None, config: Path | None) -> Path:
    if state:
        return state
    from reidstream import settings

    if folder := settings.load(config).state.folder:
        return Path(folder)
    raise InputError("give the state folder with --state, or settings that name it with --config")


def _ranking(hits: "list[Hit]") -> str:
    from reidstream.state.times import show_time

    lines = []
    for rank, hit in enumerate(hits, 1):
        lines.append(f"{rank}. person {hit.person}, similarity {hit.similarity:.2f}")
        shown = hit.journey.visits if hit.visit in hit.journey.visits else [hit.visit, *hit.journey.visits]
        for visit in shown:
            until = "now" if visit.in_view else show_time(visit.until)
            mark = "  (most alike)" if visit == hit.visit else ""
            lines.append(f"     {show_time(visit.since)} to {until}  {visit.camera}{mark}")
        if hit.journey.total > len(shown):
            lines.append(f"     and {hit.journey.total - len(shown):,} earlier visits")
    return "\n".join(lines or ["There is nobody in that part of the history."]) + "\n"


def _write(pieces: Iterable[bytes], path: Path | None) -> None:
    """A new file is private to its owner, like the state that it comes from."""
    try:
        target = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600) if path else os.dup(1)
        with os.fdopen(target, "wb") as file:
            file.writelines(pieces)
    except BrokenPipeError:  # Its reader, such as `head`, has had enough.
        sys.exit(1)
    except OSError as error:
        raise InputError(f"cannot write {path or 'to stdout'}: {error.strerror}") from error


COMMANDS: list[Callable[..., None]] = [search, export, forget]
