"""Posterior mean responses from a model file's draws, as docs/file-format.md defines them."""

import json

import numpy as np
from scipy.integrate import quad_vec
from scipy.special import expit, softmax
from scipy.stats import norm


def _value(kind, conditions, x):
    holds = np.ones(len(x), dtype=bool)
    for condition in conditions:
        column = x[:, condition["column"]]
        lower, upper = condition.get("lower", -np.inf), condition.get("upper", np.inf)
        if kind in ("linear", "hinge"):
            return column.clip(lower, upper)
        if "codes" in condition:
            holds &= np.isin(column, condition["codes"])
        else:
            holds &= column >= lower if condition.get("includes_lower") else column > lower
            holds &= column < upper if condition.get("excludes_upper") else column <= upper
    return holds


class StoredDraws:
    """``eta`` has the shape (outputs, rows, draws), for the coded rows ``x``."""

    def __init__(self, path, x):
        with np.load(path) as archive:
            self.arrays = dict(archive)
        self.document = document = json.loads(self.arrays["model.json"])
        self.x, self.sets = x, [f"rule_sets/{k}/" for k in range(len(document["rule_sets"]))]
        values = np.array([_value(*term, x) for term in document["terms"]], dtype=float)
        others = range(1, 1 + len(document.get("other_outputs", ())))
        folders = ["", *(f"outputs/{output}/" for output in others)]
        self.eta = np.array(
            [np.hstack([self._eta(folder + k, values) for k in self.sets]) for folder in folders]
        )

    def _eta(self, folder, values):
        places, coef = (self.arrays[folder + name] for name in ("places", "coef_draws"))
        return self.arrays[folder + "intercept_draws"] + values[places].T @ coef.T

    def draws(self, name):
        if f"{self.sets[0]}{name}_draws" not in self.arrays:
            return 0.0
        return np.concatenate([self.arrays[f"{folder}{name}_draws"] for folder in self.sets])

    def rate(self):
        return np.minimum(np.exp(self.eta[0]), 7 * np.exp(self.eta[0].mean(axis=1))[:, None]).mean(
            1
        )

    def lognormal_mean(self):
        variance = self.draws("sigma") ** 2 + self.draws("cluster_sd") ** 2
        if noise := self.document["noise"]:
            x = np.c_[self.x, self.eta[0].mean(axis=1)]
            values = np.reshape([_value(*term, x) for term in noise["terms"]], (-1, len(x)))
            scale = np.exp(noise["intercept"] + self.arrays["noise/coef"] @ values)
            variance = np.outer(scale, self.draws("sigma")) ** 2
        return np.exp(self.eta[0] + variance / 2).mean(axis=1)

    def event_probability(self):
        sd = self.draws("cluster_sd")
        risks = quad_vec(lambda z: norm.pdf(z) * expit(self.eta[0] + z * sd), -12, 12)[0]
        return risks.mean(axis=1)

    def ordinal_probabilities(self):
        at_most = expit(self.draws("cut_points") - self.eta[0][..., None]).mean(axis=1)
        return np.diff(at_most, prepend=0, append=1)

    def multinomial_probabilities(self):
        return softmax(np.insert(self.eta, 0, 0, axis=0), axis=0).mean(axis=2).T

    def risk(self, time, strata):
        """The cumulative incidence of the first cause, by integrating survival times hazard."""
        grid = np.array(self.document["family"]["grid"])
        cumulative = self.draws("baseline")[:, :, strata].transpose(3, 1, 2, 0) * np.exp(self.eta)

        def density(t):
            k = np.searchsorted(grid, t) - 1
            hazards = (cumulative[k + 1] - cumulative[k]) / (grid[k + 1] - grid[k])
            return hazards[0] * np.exp(-np.sum(cumulative[k] + (t - grid[k]) * hazards, axis=0))

        later = quad_vec(density, 0, time, points=grid[(grid > 0) & (grid < time)])[0]
        return later.mean(axis=1)
