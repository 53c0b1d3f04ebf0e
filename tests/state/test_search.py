import io
import json
from collections import Counter
from contextlib import closing

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from reidstream.boxes import overlaps
from reidstream.console.photo import MOST_BYTES, choose, parse_box
from reidstream.errors import InputError
from reidstream.metric import Model
from reidstream.state.database import Database
from reidstream.state.search import Scope, Searcher
from reidstream.worker.pictures import cut_out
from tests.state.staging import Stage, figure, jpeg, model, sample
from tests.state.test_history import stored_events
from tests.support.needs import shared
from tests.support.processes import reidstream


def truth(camera):
    """Rows of frame, person, left, top, right and bottom."""
    rows = np.loadtxt(shared(f"data/scenes/{camera}.truth.txt"), delimiter=",")[:, :6]
    rows[:, 4:] += rows[:, 2:4]
    return rows


def frames(camera, numbers):
    with av.open(shared(f"data/scenes/{camera}.mp4")) as video:
        return {n: f.to_ndarray(format="bgr24") for n, f in enumerate(video.decode(video=0), 1) if n in numbers}


def true_people(state, camera):
    """Who each of the history's people is in one camera, by a vote of the boxes in their tracks' events."""
    rows, events, votes = truth(f"pets/{camera}"), stored_events(state), {}
    for event in events:
        if event["camera"] == camera and "box" in event:
            near = rows[abs(rows[:, 0] - 1 - 7 * (event.get("until", event["time"]) - events[0]["time"])) < 2]
            left, top, width, height = event["box"]
            shares = overlaps(np.array([[left, top, left + width, top + height]]), near[:, 2:])[0]
            if shares.any():
                votes.setdefault(event["track"], Counter())[int(near[shares.argmax(), 1])] += shares.max()
    return {track: vote.most_common(1)[0][0] for track, vote in votes.items()}


@pytest.mark.parametrize(("seen_in", "sought_in"), [("high", "low"), ("low", "high")])
def test_a_middle_box_in_one_camera_finds_its_person_in_the_other(pets_state, seen_in, sought_in):
    rows = truth(f"pets/{seen_in}")
    middles = [(own := rows[rows[:, 1] == person])[len(own) // 2] for person in np.unique(rows[:, 1])]
    pictures, who = frames(f"pets/{seen_in}", {row[0] for row in middles}), true_people(pets_state, sought_in)
    found = 0
    with closing(Database.to_read(pets_state)) as database:
        searcher = Searcher(database)
        for frame, person, *box in middles:
            (first,) = searcher.search(choose(jpeg(cut_out(pictures[frame], *box))).crop, Scope(sought_in), 1)
            found += who.get(first.visit.track) == person
    print(f"found {found} of {len(middles)}")
    assert (len(middles), found >= 8) == (10, True)


def test_the_command_ranks_people_with_their_times_and_cameras(tmp_path):
    state, photo = tmp_path / "state", tmp_path / "photo.jpg"
    photo.write_bytes(jpeg(figure(3)))
    with Stage(state) as stage:
        for person in range(1, 7):
            stage.visit(person, "door", since=10 * person)
        stage.visit(3, "till", since=100, seconds=30)
        lines = reidstream("search", photo, "--state", state, "--limit", 2).stdout.splitlines()
    assert lines[0].startswith("1. person 3, similarity ")
    assert [line.split()[:4] for line in lines[1:3]] == [
        ["0:00:30", "to", "0:00:32", "door"],
        ["0:01:40", "to", "0:02:10", "till"],
    ]
    assert lines[3].startswith("2. person ")
    hits = json.loads(reidstream("search", photo, "--state", state, "--json", "--since", 40, "--camera", "door").stdout)
    assert sorted(hit["person"] for hit in hits) == [4, 5, 6]
    for arguments, cause in [([photo, "--camera", "roof"], "named 'roof'"), ([tmp_path], "cannot read the photo")]:
        refused = reidstream("search", *arguments, "--state", state)
        assert (refused.returncode, cause in refused.stderr) == (2, True)


def test_every_block_is_searched_and_one_regular_hides_nobody(tmp_path):
    with Stage(tmp_path) as stage:
        for number in range(150):
            stage.visit(2 if number == 70 else 1)
    with closing(Database.to_read(tmp_path)) as database:
        for person, other in ((1, 2), (2, 1)):
            assert [hit.person for hit in Searcher(database).search(figure(person), Scope(), 5)] == [person, other]


def test_visits_from_before_a_change_of_features_are_still_found(tmp_path, monkeypatch):
    first = model().parts[0]
    with Stage(tmp_path) as stage:
        stage.visit(1)
        stage.model = Model([first], 0, model().embedder)

        def narrower(*arguments, **options):
            whole = sample(*arguments, **options)
            whole.descriptor = whole.descriptor[: 2 * first.columns.stop]
            return whole

        monkeypatch.setattr("tests.state.staging.sample", narrower)
        stage.visit(2)
    with closing(Database.to_read(tmp_path)) as database:
        for person, other in ((1, 2), (2, 1)):
            assert [hit.person for hit in Searcher(database).search(figure(person), Scope(), 5)] == [person, other]


def test_people_are_picked_out_of_a_scene_however_the_phone_was_held():
    scene = frames("tud/street", {100})[100]
    rows = truth("tud/street")
    sideways, tags = io.BytesIO(), Image.Exif()
    tags[0x0112] = 6
    Image.fromarray(np.rot90(cv2.resize(scene, None, fx=6, fy=6))[:, :, ::-1]).save(sideways, "JPEG", exif=tags)
    for photo, scale in ((jpeg(scene), 1), (sideways.getvalue(), 6)):
        choice = choose(photo)
        corners = np.array([(x, y, x + w, y + h) for x, y, w, h in choice.people]) / scale
        assert len(corners) >= 3
        assert overlaps(corners, rows[rows[:, 0] == 100, 2:]).max(axis=1).min() > 0.4
        assert choice.box == choice.people[0]
    assert choose(jpeg(scene), parse_box("[10, 20, 30, 40]")).crop.shape == (40, 30, 3)


@pytest.mark.parametrize(("form", "mode"), [("PNG", "RGBA"), ("WEBP", "RGB"), ("BMP", "RGB"), ("JPEG", "CMYK")])
def test_common_formats_give_the_same_crop(form, mode):
    saved = io.BytesIO()
    Image.fromarray(figure(1)[:, :, ::-1]).convert(mode).save(saved, form)
    assert np.abs(choose(saved.getvalue()).crop.astype(int) - figure(1)).mean() < 5


def blank_png(width, height):
    saved = io.BytesIO()
    Image.new("1", (width, height)).save(saved, "PNG")
    return saved.getvalue()


@pytest.mark.parametrize(
    ("photo", "cause"),
    [
        (lambda: b"", "not a JPEG"),
        (lambda: jpeg(figure(1))[:900], "damaged"),
        (lambda: bytes(MOST_BYTES + 1), "larger than 20 MiB"),
        (lambda: blank_png(9000, 9000), "million pixels"),
        (lambda: blank_png(2, 2), "too small"),
    ],
)
def test_a_bad_photo_is_refused_with_its_cause(photo, cause):
    with pytest.raises(InputError, match=cause):
        choose(photo())


@pytest.mark.parametrize("box", ["1,2,3", "1,2,0,4", "a,b,c,d", "900,0,5,5"])
def test_a_bad_box_is_refused(box):
    with pytest.raises(InputError, match="box"):
        choose(jpeg(figure(1)), parse_box(box))
