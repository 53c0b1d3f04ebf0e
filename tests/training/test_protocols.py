from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from reidstream.errors import InputError
from reidstream.metric.gaussians import Form
from reidstream.training import Dataset, splits
from reidstream.training.layouts import Entry
from reidstream.training.ranking import Search, Side
from reidstream.training.samples import Labels
from tests.training import crowd

DISTANCE = Form.of_distance(np.eye(1))


def listing(cameras, images=2, distractors=0, layout="csv"):
    entries = [Entry(f"{p}{c}{i}", str(p), c) for p in range(20) for c in cameras for i in range(images)]
    entries += [Entry(f"x{p}", f"x{p}", cameras[p % 2]) for p in range(distractors)]
    return Dataset(Path("set"), None, layout, entries)


def accuracy(probes, gallery, pooled=False):
    """Each side lists (position, person, camera)."""
    sides = [
        Side.of(np.arange(len(rows)), Labels(rows[:, 1], rows[:, 2]), rows[:, :1].astype(float), DISTANCE, pooled)
        for rows in map(np.array, (probes, gallery))
    ]
    curve, precision = Search(DISTANCE, *sides).accuracy()
    return curve[:3].tolist(), pytest.approx(precision)


def test_cmc_and_map_drop_the_probes_own_camera():
    gallery = [(0, 1, 0), (1, 2, 1), (2, 1, 1), (3, 3, 0), (4, 1, 2)]
    assert accuracy([(0, 1, 0), (1, 2, 0), (3, 3, 0)], gallery) == ([50, 100, 100], 100 * (0.5 + 1) / 2)


def test_a_tie_is_not_a_hit():
    assert accuracy([(0, 1, 0)], [(0, 1, 1), (0, 2, 1), (0, 3, 1)]) == ([0, 0, 100], 100 / 3)


def test_multi_shot_ranks_by_the_mean_score_and_not_the_mean_code():
    assert accuracy([(0, 1, 0)], [(-5, 1, 1), (5, 1, 1), (2, 2, 1)], pooled=True) == ([0, 100, 100], 50)


@pytest.mark.parametrize("protocol", splits.PROTOCOLS)
@pytest.mark.parametrize("cameras", ["ab", "abcd", [None, None], "aa"])
def test_no_test_person_trains_and_every_one_can_be_found(cameras, protocol):
    dataset = listing(cameras, distractors=4)
    people = dataset.labels.people
    for split in splits.draw(dataset, protocol=protocol):
        train, probes, gallery = (set(people[rows]) for rows in (split.train, split.probes, split.gallery))
        assert (len(train), len(probes), len(gallery)) == (10, 10, 14)
        assert probes < gallery
        assert not train & gallery
        assert protocol != "single-shot" or len(split.gallery) == 14
        assert protocol == "retrieval" or not set(split.probes) & set(split.gallery)


def test_splits_follow_the_seed_whatever_the_protocol():
    def trained(**options):
        return [tuple(split.train) for split in splits.draw(listing("ab"), **options)]

    assert trained() == trained(protocol="multi-shot") != trained(seed=1)
    assert len(set(trained())) == 10


def test_ethz_trains_on_six_images_of_each():
    assert len(splits.draw(listing([None], images=9, layout="ethz"), 5)[0].train) == 30


def test_market_keeps_its_published_split(tmp_path):
    def name(person, view):
        folder = "bounding_box_train" if person <= 6 else "query" if view == 1 else "bounding_box_test"
        return f"{folder}/{person:04}_c{view}s1_000001_00.jpg"

    crowd.write(tmp_path, name, views=3)
    crowd.write(tmp_path, lambda p, v: f"bounding_box_test/{['-1', '0000'][p - 1]}_c{v}s1_000001_00.jpg", people=2)
    crowd.write(tmp_path, lambda p, v: f"gt_bbox/{p:04}_c{v}s1_000001_00.jpg")
    (split,) = splits.draw(Dataset.open(tmp_path))
    assert (split.protocol, len(split.train), len(split.probes), len(split.gallery)) == ("retrieval", 18, 6, 14)
    (split,) = splits.draw(Dataset.open(tmp_path).without_training(), 0)
    assert (len(split.train), len(split.probes), len(split.gallery)) == (0, 6, 14)


def test_too_many_training_people_is_refused():
    with pytest.raises(InputError, match="has 20 who appear in two cameras, and this needs 19"):
        splits.draw(listing("ab"), 19)


def test_saved_splits_come_back_and_leaky_ones_are_refused(tmp_path):
    dataset, file = listing("ab"), tmp_path / "splits.json"
    (split,) = splits.draw(dataset, trials=1)
    splits.save(file, dataset, [split])
    (loaded,) = splits.load(file, dataset)
    assert all(np.array_equal(getattr(loaded, side), getattr(split, side)) for side in ("train", "probes", "gallery"))
    splits.save(file, dataset, [replace(split, train=split.probes)])
    with pytest.raises(InputError, match="also trains on"):
        splits.load(file, dataset)
