"""Start-stop rows: follow-up in which a predictor is measured anew at each visit."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.studies.spec import Spec
from pyrulefit import Surv

N_VISITS = 4
_CHANCE_OF_CHANGE, _FRAILTY_SD, _RIVAL_RATE = 0.6, 0.5, 0.08


def remeasured(values: np.ndarray, generator: Generator) -> np.ndarray:
    """Each person's value at each visit. It stays, or becomes what another person started with."""
    changes = generator.random((len(values), N_VISITS - 1)) < _CHANCE_OF_CHANGE
    later = np.where(changes, generator.choice(values, changes.shape), np.nan)
    return pd.DataFrame(np.c_[values, later]).ffill(axis=1).to_numpy().ravel()


def intervals(spec: Spec, eta: np.ndarray, generator: Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """The outcome from each visit to the next, and the positions of the rows that were at risk.

    Each person has ``N_VISITS`` successive rows. One whose events recur is out of observation from
    an event to the next visit, and has a frailty that no predictor shows.
    """
    person, visit = np.divmod(np.arange(len(eta)), N_VISITS)
    recurs, steps = spec.has("recurrent_events"), 3 if spec.has("ties") else 900
    if recurs:
        eta = eta + generator.normal(0, _FRAILTY_SD, person[-1] + 1)[person]
    wait = generator.exponential(np.exp(-eta) / (0.04 if spec.has("rare_events") else 0.17))
    rival = generator.exponential(1 / _RIVAL_RATE, len(eta))
    rival = rival if spec.family == "competing_risks" else np.inf
    length = np.minimum(np.minimum(wait, rival), 1)
    status = np.where(length == 1, 0, np.where(wait < rival, 1, 2))
    is_last = pd.Series(status > recurs)
    at_risk = np.flatnonzero(is_last.groupby(person).cumsum() == is_last)
    entry = steps * visit
    return Surv(entry + np.ceil(steps * length), status, entry, id=person), at_risk
