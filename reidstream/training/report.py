"""One HTML page of results, which needs no other file and no network."""

import base64
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

import cv2
import numpy as np

from reidstream.appearance.crop import standardised
from reidstream.arrays import Flags, Floats, Ints
from reidstream.metric.atomic import write_atomically
from reidstream.metric.pairs import of_pairs
from reidstream.metric.spectrum import eigenvalues
from reidstream.training import plots
from reidstream.training.dataset import Dataset
from reidstream.training.evaluation import Table, Trial

_EXAMPLES, _CANDIDATES = 8, 10
_SAMPLE = 500  # Images a side, for the features' weights.
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff; margin: 2rem auto; padding: 0 1rem;
  max-width: 66rem }
h1 { font-size: 1.5rem; overflow-wrap: anywhere } h2 { font-size: 1.15rem; margin-top: 2.2rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; display: block; overflow-x: auto }
th, td { padding: .2rem .7rem; text-align: right; white-space: pre; border-bottom: 1px solid #dde1e6 }
th:first-child { text-align: left }
figure { display: inline-block; margin: .6rem 0; width: 32rem; max-width: 100% } figure img { width: 100% }
.ranking { display: flex; gap: 4px; align-items: center; margin: 6px 0; overflow-x: auto }
.ranking img { border: 4px solid transparent } .ranking .match { border-color: #14833b }
.ranking img:first-child { margin-right: 1.2rem } .ranking span { margin: 0 .6rem; white-space: nowrap }
"""


def write(path: Path, title: str, dataset: Dataset, tables: Sequence[Table], trial: Trial | None = None) -> None:
    """With a trial, the page also looks inside its model, and shows some of the data set's pictures."""
    sections = [f"<h1>{escape(title)}</h1><p>{escape(dataset.summary())}. Figures are in percent; ± and the bands"]
    sections.append("are the standard deviation over trials.</p>")
    for table in tables:
        sections += [f"<h2>{escape(table.title)}</h2>", _table(table), _figure("CMC curves", plots.cmc(table.rows))]
    if trial:
        sections += _inside(dataset, trial)
    head = f"""<meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{escape(title)}</title><style>{_STYLE}</style>"""
    page = "\n".join(['<!doctype html><html lang="en">', head, *sections, "</html>"])
    write_atomically(path, page.encode(errors="replace"))


def _table(table: Table) -> str:
    headings, *lines = table.cells()
    rows = ["".join(f"<th>{escape(cell)}</th>" for cell in headings)]
    rows += [f"<th>{escape(name)}</th>" + "".join(f"<td>{cell}</td>" for cell in rest) for name, *rest in lines]
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


def _image(kind: str, data: bytes, text: str, style: str = "") -> str:
    source = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    return f'<img class="{style}" alt="{escape(text)}" title="{escape(text)}" src="{source}">'


def _figure(caption: str, svg: bytes) -> str:
    return f"<figure><figcaption>{escape(caption)}</figcaption>{_image('svg+xml', svg, caption)}</figure>"


def _inside(dataset: Dataset, trial: Trial) -> Iterator[str]:
    search = trial.search()
    probes, scores, same = next(table for table in search.tables() if len(table[0]))
    scores = scores + trial.model.offset
    yield "<h2>Scores and feature weights in the first trial</h2>"
    yield _figure("Same and different scores", plots.histograms(scores[same], scores[~same & np.isfinite(scores)]))
    yield _figure("Feature weights", plots.bars(_shares(trial)))
    yield "<h2>Eigen-spectrum before and after regularisation</h2>"
    yield from _spectra(trial)
    hit = np.where(same, scores, -np.inf).max(axis=1) > np.where(same, -np.inf, scores).max(axis=1)
    for title, kind in (("Hits", hit), ("Misses", ~hit)):
        legend = "The probe, then the gallery in order. Matches are framed." if kind.any() else "None."
        yield f"<h2>{title}</h2><p>{legend}</p>"
        for index in np.random.default_rng(0).permutation(np.flatnonzero(kind))[:_EXAMPLES]:
            yield _ranking(dataset, int(probes[index]), search.gallery.rows, scores[index], same[index])


def _shares(trial: Trial) -> dict[str, float]:
    model, split = trial.model, trial.split
    a, b = (trial.samples.codes(model, rows[:: len(rows) // _SAMPLE + 1]) for rows in (split.probes, split.gallery))
    deviations = {
        part.feature: abs(part.weight) * float(part.gaussians.form()(a[:, part.codes], b[:, part.codes]).std()) + 1e-12
        for part in model.parts
    }
    return {feature: 100 * deviation / sum(deviations.values()) for feature, deviation in deviations.items()}


def _spectra(trial: Trial) -> Iterator[str]:
    """A finished model's training pairs are gone, so its "before" is measured on the test people."""
    split, labels = trial.split, trial.samples.labels
    rows = split.train if split.train.size else np.union1d(split.probes, split.gallery)
    if len(people := labels[rows].matched()) < 2:
        return
    rows = rows[labels[rows].rows_of(people)]
    codes = trial.samples.codes(trial.model, rows)
    for part in trial.model.parts:
        after = part.gaussians
        before = of_pairs(codes[:, part.codes], labels.people[rows], labels.cameras[rows], after.commonness)
        pairs = {"Same person": (before.same, after.same), "Different people": (before.different, after.different)}
        svg = plots.spectra({name: (eigenvalues(raw), eigenvalues(used)) for name, (raw, used) in pairs.items()})
        yield _figure(f"{part.feature}, on the {'training' if split.train.size else 'test'} people", svg)


def _ranking(dataset: Dataset, probe: int, gallery: Ints, scores: Floats, same: Flags) -> str:
    def picture(row: int, note: str, style: str = "") -> str:
        jpeg = cv2.imencode(".jpg", standardised(dataset.image(row)), [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
        return _image("jpeg", jpeg, f"{dataset.entries[row].name}: {note}", style)

    def candidate(index: int) -> str:
        return picture(gallery[index], f"score {scores[index]:.1f}", "match" * bool(same[index]))

    order = np.argsort(-scores, kind="stable")[: np.isfinite(scores).sum()]
    pictures = [picture(probe, "probe"), *map(candidate, order[:_CANDIDATES])]
    if (place := int(same[order].argmax())) >= _CANDIDATES:
        pictures += [f"<span>rank {place + 1}</span>", candidate(order[place])]
    return f'<div class="ranking">{"".join(pictures)}</div>'
