"""Learning and testing metrics: data sets, protocols, recipes and reports. The daemon imports none of it."""

from reidstream.training.adaptation import adapt
from reidstream.training.api import fit, fit_vectors
from reidstream.training.dataset import Dataset

__all__ = ["Dataset", "adapt", "fit", "fit_vectors"]
