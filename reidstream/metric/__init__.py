"""The papers' mathematics, and the trained model that compiles it to one matrix product."""

from reidstream.metric.model import Model
from reidstream.metric.part import Part

__all__ = ["Model", "Part"]
