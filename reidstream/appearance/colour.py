"""Colour spaces."""

import cv2
import numpy as np


def grey_world(image):
    return cv2.transform(image, np.diag(100 / (np.array(cv2.mean(image)[:3]) + 1)))


def nrgb(image):
    x = image.astype(np.float32) + 4
    return np.clip(x / cv2.transform(x, np.ones((3, 3))) * 768 - 128, 0, 255).astype(np.uint8)


def ycc(image):
    return cv2.transform(cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb), np.array([[1, 0, 0, 0], [0, 3, 0, -256], [0, 0, 3, -256.0]]))
