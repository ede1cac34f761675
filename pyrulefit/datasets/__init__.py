"""Example data: a real cohort, the thesis's two data sets, and simulators with a known truth."""

from pyrulefit.datasets._load import ThesisData, load_nhanes, load_thesis
from pyrulefit.datasets._simulate import Simulation, simulate
from pyrulefit.datasets._truth import Truth

__all__ = ["Simulation", "ThesisData", "Truth", "load_nhanes", "load_thesis", "simulate"]
