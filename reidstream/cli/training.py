"""`train`, `evaluate` and `reproduce`: the commands that learn a metric from crops of people, and test it."""

import io
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast, get_args

from typer import Argument, Option

from reidstream.errors import InputError
from reidstream.networks import EMBEDDER, METRIC

if TYPE_CHECKING:
    from reidstream.metric import Model
    from reidstream.training.dataset import Dataset
    from reidstream.training.fitting import Recipe

Method = Literal["rbml", "mkml", "fused"]
Data = Annotated[Path, Argument(metavar="DATASET", help="A folder, a zip file, or a CSV of path, person and camera.")]
RecipeName = Annotated[str | None, Option("--recipe", metavar="NAME", help="best (the default), paper or an ablation.")]
Base = Annotated[Path | None, Option(metavar="FILE", help="Adapt this model, or `packaged`, in place of a method.")]
Embedder = Annotated[Path | None, Option(metavar="FILE", help="Your own embedder for fused: ONNX, or OpenVINO's .xml.")]
EmbedderPixels = Annotated[
    str | None, Option(metavar="KIND", help="What it takes: bgr, rgb, rgb-unit, rgb-signed, bgr-signed or imagenet.")
]
Layout = Annotated[str | None, Option(metavar="NAME", help="Such as cameras or people, if it is not recognised.")]
Trials = Annotated[int | None, Option(min=1, max=1000, metavar="N", help="How many random splits; 10 by default.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="For the splits and the folds.")]
Cache = Annotated[Path | None, Option(metavar="DIR", envvar="REIDSTREAM_CACHE", help="Keep the features here.")]
Report = Annotated[Path | None, Option(metavar="FILE", help="Write an HTML page of the results.")]
SaveSplits = Annotated[Path | None, Option(metavar="FILE", help="Write the splits, in JSON.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]


def train(
    dataset: Data,
    output: Annotated[Path, Option(metavar="FILE", help="The model file to write.")],
    method: Annotated[Method | None, Option(help="fused by default.")] = None,
    recipe: RecipeName = None,
    base: Base = None,
    embedder: Embedder = None,
    embedder_pixels: EmbedderPixels = None,
    layout: Layout = None,
    seed: Seed = 0,
    cache: Cache = None,
    report: Report = None,
) -> None:
    """Learn a metric from labelled crops, for `run --model`."""
    data = _begin(dataset, layout, output, report)
    from reidstream.log import log
    from reidstream.training import experiments, splits

    name, chosen, network = _method(method, recipe, base, embedder, embedder_pixels)
    experiments.train(data, chosen, network, cache, seed).save(output)
    log.info("wrote %s", output)
    if report:
        from reidstream.training.report import write

        held_out = splits.draw(data, trials=1, seed=seed)
        evaluation = experiments.evaluate_method(data, chosen, held_out, network, cache, seed, calibrated=True)
        write(
            report, f"{name}, trained again with some people held out", data, [evaluation.table(name)], evaluation.first
        )


def evaluate(
    dataset: Data,
    method: Annotated[Method | None, Option(help="Train on some people and test on the rest.")] = None,
    model: Annotated[Path | None, Option(metavar="FILE", help="Test this model, or `packaged`, on everyone.")] = None,
    recipe: RecipeName = None,
    base: Base = None,
    embedder: Embedder = None,
    embedder_pixels: EmbedderPixels = None,
    train_people: Annotated[int | None, Option(min=2, metavar="P", help="Half of them by default.")] = None,
    trials: Trials = None,
    protocol: Annotated[
        Literal["single-shot", "multi-shot", "retrieval"] | None,
        Option(help="single-shot by default, and retrieval for Market-1501."),
    ] = None,
    layout: Layout = None,
    seed: Seed = 0,
    splits: Annotated[Path | None, Option(metavar="FILE", help="Use splits that were saved before.")] = None,
    save_splits: SaveSplits = None,
    cache: Cache = None,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Measure a method or a model: CMC and mAP, with the spread over splits."""
    if not (method or model or base):
        raise InputError("give --method or --model")
    _exclude("--model", model, method=method, recipe=recipe, base=base, embedder=embedder, train_people=train_people)
    _exclude("--model", model, embedder_pixels=embedder_pixels)
    _exclude("--splits", splits, train_people=train_people, trials=trials, protocol=protocol)
    data = _begin(dataset, layout, save_splits, report)
    from reidstream.training import experiments
    from reidstream.training import splits as splitting

    if splits:
        drawn = splitting.load(splits, data)
    else:
        data = data.without_training() if model else data
        drawn = splitting.draw(data, 0 if model else train_people, trials, protocol, seed)
    if model:
        name, evaluation = model.name, experiments.evaluate_model(data, _model(model), drawn, cache)
    else:
        name, chosen, network = _method(method, recipe, base, embedder, embedder_pixels)
        evaluation = experiments.evaluate_method(data, chosen, drawn, network, cache, seed, calibrated=bool(report))
    table = evaluation.table(name)
    print(json.dumps({"name": name, "seed": seed, **evaluation.summary()}) if as_json else table)
    if save_splits:
        splitting.save(save_splits, data, drawn)
    if report:
        from reidstream.training.report import write

        write(report, name, data, [table], evaluation.first)


def reproduce(
    paper: Annotated[Literal["rbml", "mkml"], Argument(metavar="rbml|mkml")],
    dataset: Data,
    trials: Trials = None,
    layout: Layout = None,
    seed: Seed = 0,
    save_splits: SaveSplits = None,
    cache: Cache = None,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Print all of one paper's tables for a data set."""
    data = _begin(dataset, layout, save_splits, report)
    from reidstream.training import papers, splits

    tables, drawn = papers.reproduce(paper, data, trials, seed, cache)
    summaries = {table.title: {name: row.summary() for name, row in table.rows.items()} for table in tables}
    print(json.dumps(summaries) if as_json else "\n\n".join(map(str, tables)))
    if save_splits:
        splits.save(save_splits, data, drawn)
    if report:
        from reidstream.training.report import write

        write(report, f"The {paper.upper()} paper's tables", data, tables)


def _exclude(option: str, value: object, **others: object) -> None:
    if value and (given := [name for name, other in others.items() if other is not None]):
        raise InputError(f"{option} cannot go with --{given[0].replace('_', '-')}")


def _begin(path: Path, layout: str | None, *outputs: Path | None) -> "Dataset":
    """Refuses a bad output before the work rather than after it."""
    taken = {path.resolve()}
    for output in filter(None, outputs):
        if output.resolve() in taken:
            raise InputError(f"cannot write {output}: that would overwrite the data set or another output")
        if (output.exists() and not output.is_file()) or not os.access(output.parent, os.W_OK):
            raise InputError(f"cannot write {output}: it is not a file in a folder that exists and is writable")
        taken.add(output.resolve())
    # The matrices are small, so threads gain little, and the model's last digits would depend on their number.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from reidstream.log import log, start_logging
    from reidstream.training.dataset import Dataset

    start_logging()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Tables have ± and α, which not every locale does.
    dataset = Dataset.open(path, layout)
    log.info("%s", dataset.summary())
    return dataset


def _model(path: Path) -> "Model":
    from reidstream.metric import Model

    return Model.load(METRIC if path == Path("packaged") and not path.exists() else path)


def _method(
    method: str | None, recipe: str | None, base: Path | None, embedder: Path | None, pixels: str | None
) -> tuple[str, "Recipe", bytes | None]:
    """Its name, its recipe and its embedder."""
    from reidstream.networks.embedder import pack
    from reidstream.settings.networks import Pixels
    from reidstream.training import adaptation, recipes

    if pixels and not (embedder and pixels in get_args(Pixels)):
        raise InputError(f"--embedder-pixels goes with --embedder, and is one of {', '.join(get_args(Pixels))}")
    _exclude("--base", base, method=method, recipe=recipe, embedder=embedder)
    if base:
        model = _model(base)
        return f"{base.name}, adapted", adaptation.recipe_from(model), model.embedder
    method, recipe = method or "fused", recipe or "best"
    _exclude(f"--method {method}", method != "fused", embedder=embedder)
    network = pack(embedder, cast(Pixels | None, pixels)) if embedder else EMBEDDER.read_bytes()
    return f"{method} ({recipe})", recipes.find(method, recipe), network


COMMANDS: list[Callable[..., None]] = [train, evaluate, reproduce]
