"""Random outcomes of each family, given a linear predictor ``eta`` or a mean."""

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit, softmax


def yes_no(eta: np.ndarray, generator: Generator) -> np.ndarray:
    return generator.random(len(eta)) < expit(eta)


def one_case_each(eta: np.ndarray, sets: np.ndarray, generator: Generator) -> np.ndarray:
    """Matched sets, in which a row's chance of being the case is its share of the odds."""
    utility = pd.Series(eta + generator.gumbel(size=len(eta)))
    return (utility == utility.groupby(sets).transform("max")).to_numpy()


def overdispersed_counts(mean: np.ndarray, generator: Generator) -> np.ndarray:
    """Negative binomial, with a size of 2."""
    return generator.poisson(mean * generator.gamma(2, 0.5, len(mean)))


def costs(scale: np.ndarray, generator: Generator) -> np.ndarray:
    """Gamma amounts, of which 30% are replaced by 0."""
    return scale * generator.gamma(1.5, 1, len(scale)) * (generator.random(len(scale)) < 0.7)


def grades(eta: np.ndarray, cuts: list[float], generator: Generator) -> np.ndarray:
    """Ordered classes from 0, under proportional odds."""
    return np.searchsorted(cuts, eta + generator.logistic(size=len(eta)))


def classes(eta: np.ndarray, generator: Generator) -> np.ndarray:
    """Unordered classes from 0. ``eta`` has a column for each."""
    chances = softmax(eta, axis=1).cumsum(axis=1)
    return np.sum(chances[:, :-1] < generator.random((len(eta), 1)), axis=1)


def event_times(eta: np.ndarray, generator: Generator) -> np.ndarray:
    """Weibull times under proportional hazards."""
    return (generator.exponential(size=len(eta)) * np.exp(-eta)) ** 0.7


def followed_up(
    times: np.ndarray, other: np.ndarray, share: float, *, steps: int, has_rival: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Times in whole ``steps`` of a follow-up that ends when ``share`` have had the event.

    Also each row's status: 1 for the event, and at its ``other`` time 2 for a rival cause or 0.
    """
    end = np.quantile(times[times < other], min(1, share / np.mean(times < other)))
    status = np.where(np.minimum(times, other) > end, 0, np.where(times < other, 1, 2 * has_rival))
    return np.ceil(steps * np.minimum(np.minimum(times, other), end) / end), status
