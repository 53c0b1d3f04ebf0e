"""Testing models on splits, and the figures that result."""

from dataclasses import dataclass, field

import numpy as np

from reidstream.appearance import EMBEDDING
from reidstream.arrays import Floats
from reidstream.metric import Model
from reidstream.metric.gaussians import Form
from reidstream.training.ranking import Search, Side
from reidstream.training.samples import Samples
from reidstream.training.splits import Split

SHOWN_RANKS = (1, 5, 10, 20, 25, 50, 100)
PLAIN_COSINE = "plain cosine"


@dataclass
class Figures:
    """One method's accuracy in each trial, in percent."""

    curves: list[Floats] = field(default_factory=list)
    precisions: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)  # Of CPU time in the metric learner, where that is measured.

    def add(self, search: Search) -> None:
        curve, precision = search.accuracy()
        self.curves.append(curve)
        self.precisions.append(precision)

    @property
    def curve(self) -> Floats:
        return np.asarray(np.mean(self.curves, axis=0))

    @property
    def spread(self) -> Floats:
        """The sample standard deviation over trials."""
        return np.asarray(np.std(self.curves, axis=0, ddof=min(1, len(self.curves) - 1)))

    def at(self, rank: int) -> str:
        spread = f" ± {self.spread[rank - 1]:.1f}" if len(self.curves) > 1 else ""
        return f"{self.curve[rank - 1]:.1f}{spread}"

    def summary(self) -> dict[str, object]:
        return {
            "rank": {str(rank): round(float(self.curve[rank - 1]), 2) for rank in SHOWN_RANKS},
            "spread": {str(rank): round(float(self.spread[rank - 1]), 2) for rank in SHOWN_RANKS},
            "mAP": round(float(np.mean(self.precisions)), 2),
            "rank1_by_trial": [round(float(curve[0]), 2) for curve in self.curves],
        } | ({"seconds": round(float(np.mean(self.seconds)), 5)} if self.seconds else {})


@dataclass(frozen=True)
class Table:
    title: str
    rows: dict[str, Figures]
    ranks: tuple[int, ...] = (1, 5, 10, 20)
    timed: bool = False

    def cells(self) -> list[list[str]]:
        """The headings, and then a line for each row."""
        lines = [["", *(f"Rank {rank}" for rank in self.ranks), "mAP", *["Seconds"] * self.timed]]
        for name, figures in self.rows.items():
            seconds = [f"{np.mean(figures.seconds):.4f}"] if self.timed else []
            lines.append([name, *map(figures.at, self.ranks), f"{np.mean(figures.precisions):.1f}", *seconds])
        return lines

    def __str__(self) -> str:
        lines = self.cells()
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        text = ("   ".join([name.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]) for name, *rest in lines)
        return "\n".join([self.title, *text])


class Trial:
    """One model on one split. A model that serves many may bring the codes of all the samples."""

    def __init__(self, model: Model, samples: Samples, split: Split, codes: Floats | None = None) -> None:
        self.model, self.samples, self.split = model, samples, split
        self._sides = (split.probes, split.gallery)
        self._codes = [samples.codes(model, rows) if codes is None else codes[rows] for rows in self._sides]

    def search(self) -> Search:
        return self._search(self._codes, Form(self.model.cross, self.model.own))

    def searches_alone(self) -> dict[str, Search]:
        """By each feature's metric on its own, and by the embedding with no metric."""
        searches = {}
        for part in self.model.parts if len(self.model.parts) > 1 else ():
            searches[part.feature] = self._search(
                [codes[:, part.codes] for codes in self._codes], part.gaussians.form()
            )
        if EMBEDDING in self.model.features:
            vectors = self.samples.features[EMBEDDING]
            identity = np.eye(vectors.shape[1], dtype=np.float32)
            searches[PLAIN_COSINE] = self._search([vectors[rows] for rows in self._sides], Form(identity, 0 * identity))
        return searches

    def _search(self, codes: list[Floats], form: Form) -> Search:
        pooled = self.split.protocol == "multi-shot"
        probes, gallery = (
            Side.of(rows, self.samples.labels[rows], side, form, pooled)
            for rows, side in zip(self._sides, codes, strict=True)
        )
        return Search(form, probes, gallery)


class Evaluation:
    """The figures of a model or a method over several trials. The first trial is kept for the report."""

    first: Trial

    def __init__(self) -> None:
        self.whole = Figures()
        self.alone: dict[str, Figures] = {}

    def add(self, trial: Trial) -> None:
        if not self.whole.curves:
            self.first = trial
        self.whole.add(trial.search())
        for name, search in trial.searches_alone().items():
            self.alone.setdefault(name, Figures()).add(search)

    def setting(self) -> dict[str, object]:
        split, search = self.first.split, self.first.search()
        return {
            "protocol": split.protocol,
            "trials": len(self.whole.curves),
            "train_people": len(np.unique(self.first.samples.labels.people[split.train])),
            "test_people": len(np.unique(search.probes.labels.people)),
            "probes": len(search.probes.rows),
            "gallery": len(search.gallery.rows),
        }

    def table(self, name: str) -> Table:
        title = (
            "{protocol}; training people {train_people}, test people {test_people}, gallery {gallery}, trials {trials}"
        )
        rows = {name: self.whole} | {f"  only {feature}": figures for feature, figures in self.alone.items()}
        return Table(title.format_map(self.setting()), rows)

    def summary(self) -> dict[str, object]:
        alone = {name: figures.summary() for name, figures in self.alone.items()}
        return {**self.setting(), **self.whole.summary(), "alone": alone}
