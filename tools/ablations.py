"""What each part of the matcher adds: the same sightings, with one part switched off at a time.

Usage: python -m tools.ablations MARKET_FOLDER SCENE...

Prints a Markdown table: IDF1 on each scene, precision and recall on the busy site of `tools.replay`, and how many
matches join two people among simulated staff in one uniform.
"""

import copy
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from reidstream.matcher import association, cuts, evidence, looks, overlaps, routes
from reidstream.matcher.identifier import Identifier
from reidstream.metric import Model
from reidstream.metric.gaussians import Gaussians
from reidstream.metric.projection import Projection
from reidstream.networks import METRIC
from reidstream.outputs.mot import MotWriter
from reidstream.settings.matching import Matching
from tools import replay, scoring
from tools.offline import reports_of
from tools.simulation import Tally, staff_in_uniform


def plain_cosine(model):
    """The same descriptors, compared by the embedding's cosine alone."""
    embedding = model.parts[0]
    width = embedding.columns.stop
    same = np.eye(width)
    whole = Projection(np.zeros(model.width), np.eye(model.width, width))
    gaussians = Gaussians(same, 2 * same, same)
    part = replace(
        embedding, columns=slice(0, model.width), codes=slice(0, width), projection=whole, gaussians=gaussians
    )
    return Model([part], 0, model.embedder)


def giving(owner, name, value):
    return patch.object(owner, name, lambda *_, **__: value)


WITHOUT = {
    "Nothing": [],
    "The trained metric (plain cosine)": [],
    "Each camera's bias": [giving(looks.Looks, "notice", None)],
    "The site's constancy": [giving(looks.Looks, "learn", None)],
    "Look-alikes": [giving(looks.Looks, "find_twins", None)],
    "Overlaps": [giving(overlaps.Overlaps, "study", [])],
    "Walking times and zones": [giving(routes, "_count", None)],
    "Zones": [giving(routes.Routes, "zone_odds", 0)],
    "Where someone vanished": [giving(evidence, "_retrace_odds", 0)],
    "Cuts": [giving(cuts.Cutter, "find", []), giving(cuts.Cutter, "find_overrun", None)],
    "Merges and reassignments": [giving(association.Association, "reconsider", association.NO_MOVE)],
}


def idf1(scene, reports, model):
    identifier = Identifier(model, Matching())
    with tempfile.TemporaryDirectory() as folder:
        writer = MotWriter(Path(folder), [video.stem for video in scene.glob("*.mp4")])
        for camera, sightings in copy.deepcopy(reports):
            writer.apply(identifier.observe(camera, sightings))
            writer.add(camera, sightings)
        writer.apply(identifier.finish(sightings.time))
        writer.close()
        return scoring.score(scene, Path(folder)).idf1


def main(market, *scenes):
    packaged = Model.load(METRIC)
    people = replay.describe(market, packaged)
    reports = {scene: reports_of(sorted(scene.glob("*.mp4")), packaged) for scene in scenes}
    print("| Without |", " | ".join(scene.name for scene in scenes), "| Precision | Recall | Staff joined |")
    for name, patches in WITHOUT.items():
        model = plain_cosine(packaged) if "cosine" in name else packaged
        with ExitStack() as stack:
            for one in patches:
                stack.enter_context(one)
            scores = [idf1(scene, reports[scene], model) for scene in scenes]
            busy = replay.replay(people, model)
            staff = Tally().run(Identifier(model, Matching()), staff_in_uniform(model, seed=0, rounds=30))
        figures = [f"{figure:.1f}" for figure in (*scores, 100 * busy.precision(), 100 * busy.recall)]
        print(f"| {name} |", " | ".join(figures), f"| {sum(not right for _, right in staff.matches)} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
