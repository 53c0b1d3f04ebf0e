"""Each paper's tables, for whichever data set is at hand."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from reidstream.errors import InputError
from reidstream.training import splits
from reidstream.training.dataset import Dataset
from reidstream.training.describing import describe
from reidstream.training.evaluation import Figures, Table, Trial
from reidstream.training.fitting import Trainer
from reidstream.training.progress import bar
from reidstream.training.recipes import ALPHAS, RECIPES
from reidstream.training.splits import Protocol, Split

_VIPER_PEOPLE = 632
_RBML_SIZES = {"ethz": (76, 26), "ilids": (89, 39)}
_LEARNERS = ("paper", "best", "kissme", "kissme-tuned", "rs-kissme", "mahalanobis", "euclidean", "itml", "lmnn")
_LABELS = {"paper": "{}, the paper's recipe", "best": "{}, improved"}


@dataclass(frozen=True)
class _Plan:
    title: str
    people: int  # For training.
    recipes: tuple[str, ...]
    ranks: tuple[int, ...] = (1, 5, 10, 20)
    timed: bool = False
    protocol: Protocol = "single-shot"


def _rbml(dataset: Dataset, people: int) -> Iterator[_Plan]:
    viper = people == _VIPER_PEOPLE
    many, few = _RBML_SIZES.get(dataset.layout, (people // 2, 100 if viper else max(people // 6, 2)))
    tables = {"ethz": "Table 7", "ilids": "Table 8"}.get(dataset.layout, "Tables 1 to 4")
    for size in (many, few):
        yield _Plan(f"{tables}: metric learners", size, _LEARNERS, (1, 5, 10, 20, 25, 50), timed=True)
    yield _Plan("Figure 5: parts of the model", few, ("paper", "rbml1", "rbml2", "rbml3"))
    yield _Plan("Figure 6: α", many, tuple(f"alpha-{alpha}" for alpha in ALPHAS))
    for size in (many, few):
        yield _Plan("Table 5: regularisers", size, ("paper", "smoothing", "shrinkage"))
    for size in dict.fromkeys(min(max(people * p // _VIPER_PEOPLE, 2), people - 2) for p in (500, 300, 200, 100)):
        yield _Plan("Table 6: training size", size, ("paper", "kissme", "rs-kissme", "mahalanobis"), (1,))


def _mkml(dataset: Dataset, people: int) -> Iterator[_Plan]:
    several = len(dataset) > 2 * len(dataset.people)
    size, ranks = people // 2, (1, 10, 20, 50, 100)
    yield _Plan("Tables 1 and 2: the method", size, ("paper", "best"), ranks)
    if several:
        yield _Plan("Tables 1 and 2: the method", size, ("paper", "best"), ranks, protocol="multi-shot")
    features = ("raw-colours-joined", "colours-joined", "colours-apart", "textures-joined", "textures-apart")
    yield _Plan("Figures 3 and 4: grey-world and several metrics, with KISSME", size, features)
    yield _Plan("The same ablations of the whole method", size, ("paper", "no-grey-world", "one-metric"))
    weights = ("paper", "in-sample-relief", "plain-relief", "equal-weights", "learned-weights")
    yield _Plan("Figure 5: weights", size, weights)


def reproduce(
    paper: str, dataset: Dataset, trials: int | None = None, seed: int = 0, cache: Path | None = None
) -> tuple[list[Table], list[Split]]:
    """The paper's tables, and the splits that gave them."""
    if paper not in ("rbml", "mkml"):
        raise InputError(f"there is no paper {paper!r}; the papers are rbml and mkml")
    people = len(dataset.labels[dataset.rows_for("train")].matched())
    plans = list((_rbml if paper == "rbml" else _mkml)(dataset, people))
    drawn = {
        (plan.people, plan.protocol): splits.draw(
            dataset, plan.people or None, trials or splits.TRIALS, plan.protocol, seed
        )
        for plan in plans
    }
    figures = _measure(paper, dataset, plans, drawn, seed, cache)
    tables = [
        Table(
            f"{plan.title} ({plan.people} training people, {plan.protocol})",
            {_LABELS.get(name, name).format(paper): figures[plan.people, plan.protocol, name] for name in plan.recipes},
            plan.ranks,
            plan.timed,
        )
        for plan in plans
    ]
    return tables, [split for group in drawn.values() for split in group]


def _measure(
    paper: str,
    dataset: Dataset,
    plans: list[_Plan],
    drawn: Mapping[tuple[int, Protocol], list[Split]],
    seed: int,
    cache: Path | None,
) -> dict[tuple[int, Protocol, str], Figures]:
    """One trainer serves every recipe and protocol of a trial, so that what they share is computed once."""
    wanted: dict[int, dict[str, set[Protocol]]] = defaultdict(lambda: defaultdict(set))
    for plan in plans:
        for name in plan.recipes:
            wanted[plan.people][name].add(plan.protocol)
    features = sorted({feature for plan in plans for name in plan.recipes for feature in RECIPES[paper][name].features})
    samples = describe(dataset, features, cache=cache)
    figures: dict[tuple[int, Protocol, str], Figures] = defaultdict(Figures)
    runs = [(people, trial, split) for people in wanted for trial, split in enumerate(drawn[people, "single-shot"])]
    with bar("Trials", sum(len(wanted[people]) for people, _, _ in runs)) as step:
        for people, trial, split in runs:
            trainer = Trainer(samples, seed, split.train)
            for name, protocols in wanted[people].items():
                recipe = trainer.chosen(RECIPES[paper][name])
                model = trainer.fit(recipe, calibrated=False)
                for protocol in protocols:
                    measured = figures[people, protocol, name]
                    measured.add(Trial(model, samples, drawn[people, protocol][trial]).search())
                    measured.seconds.append(sum(trainer.metric(each).seconds for each in recipe.ingredients))
                step()
    return figures
