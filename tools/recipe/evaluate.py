"""Networks side by side, run as the workers run them. They take turns, so a noisy machine slows all alike."""

import time
from itertools import islice

import av
import cv2
import numpy as np

from reidstream.boxes import overlaps
from reidstream.metric.gaussians import Form
from reidstream.networks.embedder import Embedder, pack
from reidstream.settings.networks import DetectorSettings
from reidstream.training import splits
from reidstream.training.dataset import Dataset
from reidstream.training.ranking import Search, Side
from reidstream.worker import layouts
from reidstream.worker.detector import Detector
from tools import scoring

FRAMES_A_CAMERA = 150
LEAST_SCORE = 0.03  # Lower than in the workers, so that the whole curve counts on any network's scale.


def in_turn(networks, pictures, seconds):
    """Each network's answers. Adds to each one's list of `seconds`."""
    cv2.setNumThreads(1)
    answers = [[] for _ in networks]
    for picture in pictures:
        for network, its_answers, its_seconds in zip(networks, answers, seconds, strict=True):
            began = time.process_time()
            its_answers.append(network(picture))
            its_seconds.append(time.process_time() - began)
    return answers


def detectors(files, scenes):
    layouts.LEAST_SCORE = LEAST_SCORE
    networks = [Detector(DetectorSettings(file=str(file))).detect for file in files]
    seconds, table = [[] for _ in files], []
    for scene in scenes:
        frames, truths = zip(*_labelled_frames(scene), strict=True)
        table.append([average_precision(found, truths) for found in in_turn(networks, frames, seconds)])
    _print("AP", files, [*(scene.name for scene in scenes), "mean"], [*table, np.mean(table, axis=0)], seconds)


def embedders(files, sets):
    networks, seconds, table = [Embedder(pack(file)) for file in files], [[] for _ in files], []
    for path in sets:
        dataset = Dataset.open(path).without_training()
        drawn = splits.draw(dataset, 0 if dataset.published else None)
        vectors = in_turn(networks, map(dataset.image, range(len(dataset))), seconds)
        table.append([np.mean([_rank_1(np.array(own), dataset, split) for split in drawn]) for own in vectors])
    _print("Rank-1 by cosine", files, [path.stem for path in sets], table, seconds)


def average_precision(found, truths):
    """In percent, from each frame's boxes, best first, and its rows of truth. A hidden person counts as a miss."""
    outcomes = []
    for boxes, people in zip(found, truths, strict=True):
        free = np.ones(len(people), bool)
        for box, fits in zip(boxes, overlaps(boxes[:, :4], people[:, 2:6]), strict=True):
            if (fits * free).max(initial=0) < scoring.OVERLAP:
                outcomes.append((box[4], 0))
                continue
            free[person := (fits * free).argmax()] = False
            if people[person, 6]:
                outcomes.append((box[4], 1))
    hits = np.array([hit for _, hit in sorted(outcomes, key=lambda outcome: -outcome[0])])
    precision = np.maximum.accumulate((hits.cumsum() / np.arange(1, len(hits) + 1))[::-1])[::-1]
    return 100 * precision @ hits / sum(people[:, 6].sum() for people in truths)


def _labelled_frames(scene):
    for path in sorted(scene.glob("*.truth.txt")):
        truth = scoring.read_truth(path)
        with av.open(scene / path.name.replace(".truth.txt", ".mp4")) as video:
            step = max(1, video.streams.video[0].frames // FRAMES_A_CAMERA)
            for number, frame in islice(enumerate(video.decode(video=0), 1), 0, None, step):
                yield frame.to_ndarray(format="bgr24"), truth.get(number, np.empty((0, 7)))


def _rank_1(vectors, dataset, split):
    cosine = Form.of_distance(np.eye(vectors.shape[1]))  # The vectors have length 1.
    sides = (
        Side.of(rows, dataset.labels[rows], vectors[rows], cosine, False) for rows in (split.probes, split.gallery)
    )
    return Search(cosine, *sides).accuracy()[0][0]


def _print(title, files, headings, columns, seconds):
    print(f"{title:60}", *(f"{heading[:10]:>10}" for heading in headings), "      ms   ratio")
    for file, *figures, own in zip(files, *columns, seconds, strict=True):
        cost = f"{1000 * np.mean(own):8.2f}{sum(own) / sum(seconds[0]):8.1f}"
        print(f"{str(file)[-60:]:60}", *(f"{figure:10.1f}" for figure in figures), cost)
