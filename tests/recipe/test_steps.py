"""The whole recipe on drawn pictures, for seconds where it wants hours."""

import re
import subprocess
import sys

import cv2
import numpy as np
import pytest

from reidstream.boxes import overlaps
from reidstream.demo.concourse import CAFE
from reidstream.demo.film import film
from reidstream.demo.wardrobe import outfits
from reidstream.demo.world import Scene, stroll
from reidstream.networks import DETECTOR, EMBEDDER
from reidstream.networks.embedder import Embedder, pack
from tests.support import needs
from tools.recipe import drawings
from tools.recipe.gather import gather
from tools.recipe.packs import SURE, find_packs
from tools.recipe.sources import Source

needs.pytorch()

import torch  # noqa: E402


def recipe(*arguments, succeeds=True):
    command = [sys.executable, "-m", "tools.recipe", *map(str, arguments)]
    done = subprocess.run(command, cwd=needs.ROOT, capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, done.stderr
    return done.stdout + done.stderr


def train_twice(kind, work, *options):
    first = re.findall(r"step (\d+)", recipe("train", kind, work, "--minutes", 0.02, "--batch", 8, *options))
    minutes = 0.1 + 2 * torch.load(work / f"{kind}.checkpoint")["seconds"] / 60  # However slow those steps were.
    second = recipe("train", kind, work, "--minutes", minutes, "--batch", 8, *options)
    assert f"resuming after step {first[-1]}\n" in second
    assert int(re.findall(r"step (\d+)", second)[-1]) > int(first[-1])
    recipe("export", kind, work)


def figures(table):
    return [[float(figure) for figure in line.split()[1:]] for line in table.splitlines()[1:]]


def test_a_detector_from_gathering_to_evaluation(tmp_path, photos):
    from huggingface_hub import errors, hf_hub_download

    folder, truth = photos
    recipe("gather", tmp_path, "--drawings", 6, "--photos", folder, "--side", 320)
    assert "run `label` first" in recipe("train", "detector", tmp_path, "--minutes", 1, succeeds=False)
    try:
        hf_hub_download("facebook/detr-resnet-50", "model.safetensors")
    except errors.LocalEntryNotFoundError:
        needs.lacking("DETR's weights, from Hugging Face")
    recipe("label", tmp_path)
    (found,) = np.load(find_packs(tmp_path, "photos")[0].boxes_path).astype(float)
    fits = overlaps(2 * found[found[:, 4] == SURE, :4], truth[:, :4])
    assert len(fits) >= 2 and fits.max(axis=1).min() > 0.6

    train_twice("detector", tmp_path)
    film(Scene((CAFE,), (stroll(outfits(1)[0], 0, (21, 2), (23, 3)),), seconds=0.5), scene := tmp_path / "scene")
    made = tmp_path / "detector.float.onnx", tmp_path / "detector.int8.onnx"
    packaged, *fresh = figures(recipe("evaluate", "detector", DETECTOR, *made, "--on", scene))
    assert packaged[0] == 100 and len(fresh) == 2


def test_an_embedder_from_gathering_to_evaluation(tmp_path, teacher):
    crops = tmp_path / "people"
    picture, boxes = drawings.drawing(1)
    for person, (left, top, right, bottom) in enumerate(boxes[:4, :4].astype(int)):
        (crops / str(person)).mkdir(parents=True)
        for name, gain in ("a", 1), ("b", 0.8):
            crop = cv2.resize(picture[top:bottom, left:right], (48, 128))
            cv2.imwrite(str(crops / str(person) / f"{name}.png"), cv2.convertScaleAbs(crop, alpha=gain))
    recipe("gather", tmp_path, "--drawings", 1, "--crops", crops)
    train_twice("embedder", tmp_path, "--teacher", teacher, "--from-packaged")
    made = tmp_path / "embedder.float.onnx", tmp_path / "embedder.int8.onnx"
    exact, rounded = (Embedder(pack(file))(crop) for file in made)
    assert exact @ rounded > 0.99
    packaged, fresh = figures(recipe("evaluate", "embedder", EMBEDDER, made[1], "--on", crops))
    assert packaged[0] == 100 and len(fresh) == len(packaged)


def test_a_public_source_is_read_from_its_commit_with_its_own_boxes(tmp_path, photos):
    clone = tmp_path / "clones" / "someone+pictures"
    (clone.parent / "tree").mkdir(parents=True)
    for name in ("a.rf.1", "a.rf.2", "unlabelled"):
        (clone.parent / "tree" / f"{name}.png").write_bytes((photos[0] / "one.PNG").read_bytes())
    for name in ("a.rf.1", "a.rf.2"):
        (clone.parent / "tree" / f"{name}.txt").write_text("0 0.5 0.5 0.25 0.5\n")
    git = ["git", "--git-dir", clone, "--work-tree", clone.parent / "tree", "-c", "user.name=a", "-c", "user.email=a@b"]
    for command in (["init"], ["add", "--all"], ["commit", "--message=Pictures"], ["rev-parse", "HEAD"]):
        commit = subprocess.run([*git, *command], check=True, capture_output=True, text=True).stdout.strip()
    gather(tmp_path, Source("some", "someone/pictures", commit, side=320, companion=("png", "txt")))
    (made,) = find_packs(tmp_path, "photos")
    assert len(made.files()) == 1
    assert np.load(made.boxes_path)[0, 0] == pytest.approx([120, 45, 200, 135, SURE])
