"""Whether the chains agree on what users read: predictions and importances."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.chunks import sampled_rows
from pyrulefit._data.errors import either
from pyrulefit._model.ensemble import Ensemble
from pyrulefit._model.r_hat import pooled_r_hat_and_ess
from pyrulefit._terms.marginal import MarginalWeights
from pyrulefit._terms.term import term_values

MOST_R_HAT = 1.05
LEAST_ESS = 100
IMPORTANCE_OF = "importance of "
_DIGITS = {"r_hat": 3, "ess": 0}
_N_PREDICTIONS = 20
_N_IMPORTANCES = 10
_ROWS_FOR_IMPORTANCES = 100
_DIAGNOSED = {"sigma": "noise SD", "cluster_sd": "SD between clusters"}


@dataclass(frozen=True, repr=False)
class Diagnostics:
    """How well the sampler ran. Printing it gives the verdict and the table.

    Attributes
    ----------
    table : DataFrame
        ``r_hat`` and ``ess`` of the ten largest importances, of the worst of twenty predictions,
        and of the noise's standard deviation. Both are those of the pooled draws, and chains are
        compared only within a rule set. It is empty if the fit used no Markov chain.
    traces : dict of str to ndarray of shape (rule sets, chains, draws)
        The draws of the importances, the noise and the log of the global scale. Of one scale
        for each kind of term, that is the rules' own, or the linear terms' in a set without rules.
    """

    table: pd.DataFrame
    traces: Mapping[str, Floats]

    @property
    def converged(self) -> bool:
        """Whether every R-hat is at most 1.05 and every effective sample size at least 100."""
        shown = self.table.round(_DIGITS)  # Or a figure that fails could print as one that passes.
        return bool(((shown["r_hat"] <= MOST_R_HAT) & (shown["ess"] >= LEAST_ESS)).all())

    @property
    def message(self) -> str:
        """The verdict in words, with the cure if it is poor."""
        if self.table.empty:
            return "This fit used no Markov chain, so there is no convergence to check."
        r_hat, ess = self.table["r_hat"], self.table["ess"]
        figures = (
            f"the largest R-hat is {r_hat.max():.3f} ({r_hat.idxmax()}) and the smallest "
            f"effective sample size is {ess.min():,.0f} ({ess.idxmin()})"
        )
        if self.converged:
            return f"The chains agree: {figures}."
        return (
            f"The chains have not mixed well: {figures}, where at most {MOST_R_HAT} and at least "
            f"{LEAST_ESS} are wanted. The intervals may change from run to run. Pool more chains, "
            "as with "
            + either("n_rule_sets=32", "--rule-sets 32")
            + ". If you named a shrinkage, raise its sweeps for each draw instead, as with "
            + either("thin=20", "--set shrinkage__thin=20")
            + "."
        )

    def __repr__(self) -> str:
        table = self.table.round(_DIGITS).to_string()
        return self.message if self.table.empty else f"{self.message}\n\n{table}"


class Diagnosis:
    """The Monte Carlo error of what users read, which ``update`` takes anew from longer chains."""

    def __init__(self, ensembles: Sequence[Ensemble], x: Floats) -> None:
        first = ensembles[0]
        self._shape = len(first.rule_sets), first.rule_sets[0].posterior.n_chains, -1
        rows = sampled_rows(x, max(1, _N_PREDICTIONS // len(ensembles)))
        self._values = term_values(first.terms, rows)
        self._importances = _largest_importances(ensembles, x) if self._shape[1] else {}
        self.update(ensembles)

    def update(self, ensembles: Sequence[Ensemble]) -> None:
        self._traces: dict[str, Floats] = {}
        if not self._shape[1]:
            return
        draws = {
            name: np.mean([np.abs(e.draws_of(terms, weights)).mean(axis=0) for e in ensembles], 0)
            for name, (terms, weights) in self._importances.items()
        }
        auxiliary = ensembles[0].auxiliary
        draws |= {name: auxiliary[key] for key, name in _DIAGNOSED.items() if key in auxiliary}
        every = np.arange(len(self._values))
        predictions = [e.intercept_draws + e.draws_of(every, self._values) for e in ensembles]
        series = np.vstack([*draws.values(), *predictions])
        self._pooled = pooled_r_hat_and_ess(series.reshape(len(series), *self._shape))
        self._names = list(draws)
        scales = [own.posterior.details.get("tau_draws") for own in ensembles[0].rule_sets]
        if all(scale is not None for scale in scales):
            last = np.concatenate([scale[:, -1] for scale in scales if scale is not None])
            draws["log global scale"] = np.log(last)
        self._traces = {name: values.reshape(self._shape) for name, values in draws.items()}

    def lagging_rule_sets(self, least_ess: float) -> list[int]:
        """Those with at least their share of the error of a quantity that has too much."""
        r_hat, ess, shares = self._pooled
        is_poor = (r_hat > MOST_R_HAT) | (ess < least_ess)
        return np.flatnonzero((shares[is_poor] * self._shape[0] >= 1).any(axis=0)).tolist()

    def result(self) -> Diagnostics:
        if not self._shape[1]:
            return Diagnostics(pd.DataFrame({"r_hat": [], "ess": []}), {})
        (r_hat, ess, _), size = self._pooled, len(self._names)
        table = pd.DataFrame(
            {"r_hat": [*r_hat[:size], r_hat[size:].max()], "ess": [*ess[:size], ess[size:].min()]},
            index=[*self._names, "predictions"],
        )
        return Diagnostics(table, self._traces)


def _largest_importances(
    ensembles: Sequence[Ensemble], x: Floats
) -> dict[str, tuple[Ints, Floats]]:
    """For the most important predictors, by name, their terms and Shapley weights."""
    first, rows = ensembles[0], sampled_rows(x, _ROWS_FOR_IMPORTANCES)
    parts = list(MarginalWeights(first.terms, first.background, rows).for_rows(slice(None)))
    coef = np.array([ensemble.coef for ensemble in ensembles])
    sizes = np.array([np.abs(coef[:, terms] @ weights).mean() for _, terms, weights in parts])
    largest = np.argsort(-sizes)[: min(_N_IMPORTANCES, np.count_nonzero(sizes))]
    return {IMPORTANCE_OF + first.schema.names[parts[k][0]]: parts[k][1:] for k in largest}
