from functools import partial

import numpy as np
import pytest

from reidstream.demo.concourse import concourse
from reidstream.demo.film import film
from reidstream.errors import InputError
from reidstream.matcher.lessons import Lesson, View
from reidstream.matcher.selfteaching import Course
from reidstream.metric import Model
from reidstream.training import adaptation
from tests.matcher.cast import model
from tests.support.processes import reidstream


def lessons_with_a_nuisance(people):
    """Between views, a few directions of the embedding vary far more than people do, as with a site's own lighting."""
    random, width = np.random.default_rng(0), model().parts[0].columns.stop
    nuisance = random.standard_normal((4, width))
    lessons = []
    for person in range(people):
        descriptors = np.full((2, model().width), 0.03)
        noise = random.standard_normal((2, width)) + 1.5 * random.standard_normal((2, 4)) @ nuisance
        descriptors[:, :width] = (random.standard_normal(width) + noise) / 50
        views = [View(person, 2 * person + i, "ab"[i], descriptors[i].astype("<f2").tobytes()) for i in (0, 1)]
        lessons.append(Lesson("geometry", person, tuple(views)))
    return lessons


def test_a_sites_own_nuisance_is_learned_away():
    result = Course(lessons_with_a_nuisance(90)).compare(model(), partial(adaptation.adapt, model()))
    assert result.better
    assert result.across_cameras
    assert result.after.first > result.before.first + 0.2


def test_a_model_that_is_no_better_is_refused():
    assert not Course(lessons_with_a_nuisance(30)).compare(model(), lambda *_: model()).better


def test_too_few_people_is_an_error():
    with pytest.raises(InputError, match="of 3 people"):
        Course(lessons_with_a_nuisance(3))


def test_the_command_learns_from_a_runs_state_and_writes_only_a_better_model(tmp_path):
    film(concourse(), tmp_path)
    state, output = tmp_path / "state", tmp_path / "site.model"
    assert reidstream("run", *tmp_path.glob("*.mp4"), "--state", state).returncode == 0
    done = reidstream("adapt", "--state", state, "--output", output)
    assert "by geometry" in done.stdout
    assert "before" in done.stdout
    assert done.returncode == (0 if output.exists() else 1)
    assert ("no better" in done.stderr) != output.exists()
    assert not output.exists() or Model.load(output).fingerprint == model().fingerprint
