"""`adapt`: a site's own metric, from the pairs that the daemon was certain of."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from reidstream.errors import InputError


def adapt(
    output: Annotated[Path, Option(metavar="FILE", help="Where to write the model, if it is better.")],
    state: Annotated[Path | None, Option(metavar="DIR", help="The state folder.")] = None,
    config: Annotated[Path | None, Option(metavar="FILE", help="Settings that name the state and the model.")] = None,
    model: Annotated[Path | None, Option(metavar="FILE", help="The model that the daemon runs with.")] = None,
) -> None:
    """Train this site's own metric, with no labels. Exits 1, and writes nothing, if it is no better."""
    from reidstream import settings
    from reidstream.matcher.records import read_lessons
    from reidstream.matcher.selfteaching import Course
    from reidstream.metric import Model
    from reidstream.networks import METRIC
    from reidstream.state import read_records
    from reidstream.training import adaptation

    given = settings.load(config)
    if not (folder := state or given.state.folder):
        raise InputError("give the state folder with --state, or settings that name it with --config")
    base = Model.load(model or given.model or METRIC)
    lessons = read_lessons(read_records(folder), base.fingerprint)
    course, fit = Course(lessons), partial(adaptation.adapt, base)
    result = course.compare(base, fit)

    sources = Counter(lesson.source for lesson in lessons)
    kind = "from two cameras" if result.across_cameras else "mostly from one camera"
    typer.echo("Pairs: " + ", ".join(f"{count} by {source}" for source, count in sorted(sources.items())) + ".")
    typer.echo(f"Judged on {result.pairs} pairs of {result.people} people, {kind}, each held out in turn:")
    for name, accuracy in (("before", result.before), ("after", result.after)):
        typer.echo(f"  {name:6}  partner first {accuracy.first:6.1%}  strangers ahead {accuracy.confusion:6.2%}")
    if not result.better:
        typer.echo("The new model is no better, so it was not written. More people may help.", err=True)
        raise typer.Exit(1)
    course.teach(fit).save(output)
    typer.echo(f"Wrote {output}. Name it as `model` in the settings, and send the daemon SIGHUP.")


COMMANDS: list[Callable[..., None]] = [adapt]
