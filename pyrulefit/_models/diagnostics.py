"""Whether the chains agree on what users read: predictions and importances."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats
from pyrulefit._data.chunks import sampled_rows
from pyrulefit._models.ensemble import Ensemble
from pyrulefit._terms.marginal import MarginalWeights

MOST_R_HAT = 1.05
LEAST_ESS = 100
_DIGITS = {"r_hat": 3, "ess": 0}
_N_PREDICTIONS = 20
_N_IMPORTANCES = 10
_ROWS_FOR_IMPORTANCES = 200


@dataclass(frozen=True, repr=False)
class Diagnostics:
    """How well the sampler ran. Printing it gives the verdict and the table.

    Attributes
    ----------
    table : DataFrame
        ``r_hat`` and ``ess`` of the ten largest importances, of the worst of twenty predictions,
        and of the noise's standard deviation. It is empty if the fit used no Markov chain.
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
            f"{LEAST_ESS} are wanted. The intervals may change from run to run. Fit again with "
            "more sweeps: raise the default model's n_rule_sets to 20 or more, or a named "
            "shrinkage's thin or draws."
        )

    def __repr__(self) -> str:
        table = self.table.round(_DIGITS).to_string()
        return self.message if self.table.empty else f"{self.message}\n\n{table}"


def diagnose(ensemble: Ensemble, x: Floats) -> Diagnostics:
    n_chains = ensemble.rule_sets[0].posterior.n_chains
    if n_chains == 0:
        return Diagnostics(pd.DataFrame({"r_hat": [], "ess": []}), {})
    shape = len(ensemble.rule_sets), n_chains, -1
    traces = {name: draws.reshape(shape) for name, draws in _importances(ensemble, x).items()}
    if "sigma" in ensemble.auxiliary:
        traces["noise SD"] = ensemble.auxiliary["sigma"].reshape(shape)
    predictions = np.vstack(list(ensemble.prediction_draws(sampled_rows(x, _N_PREDICTIONS))))
    r_hat, ess = _mixing(np.stack([*traces.values(), *(row.reshape(shape) for row in predictions)]))
    size = len(traces)
    table = pd.DataFrame(
        {"r_hat": [*r_hat[:size], r_hat[size:].max()], "ess": [*ess[:size], ess[size:].min()]},
        index=[*traces, "predictions"],
    )
    scales = [rule_set.posterior.details.get("tau_draws") for rule_set in ensemble.rule_sets]
    if all(scale is not None for scale in scales):
        last = np.concatenate([scale[:, -1] for scale in scales if scale is not None])
        traces["log global scale"] = np.log(last).reshape(shape)
    return Diagnostics(table, traces)


def _importances(ensemble: Ensemble, x: Floats) -> dict[str, Floats]:
    rows = sampled_rows(x, _ROWS_FOR_IMPORTANCES)
    weights = list(MarginalWeights(ensemble.terms, ensemble.background, rows).for_rows(slice(None)))
    sizes = np.array([np.abs(ensemble.coef[places] @ part).mean() for _, places, part in weights])
    importances = {}
    for k in np.argsort(-sizes)[: min(_N_IMPORTANCES, np.count_nonzero(sizes))]:
        player, places, part = weights[k]
        name = f"importance of {ensemble.schema.names[player]}"
        importances[name] = np.abs(ensemble.draws_of(places, part)).mean(axis=0)
    return importances


def _mixing(draws: Floats) -> tuple[Floats, Floats]:
    """R-hat and bulk ESS of each quantity, from shape (quantities, rule sets, chains, draws).

    Rule sets have different targets, so they are never compared. Their effective sample sizes
    are added. R-hat compares whole copies of the pooled posterior, which is what users read: the
    first chains of all rule sets, draw by draw, against the second chains.
    """
    from arviz_stats.base import array_stats

    if draws.shape[2] == 1:
        draws = np.concatenate(np.split(draws[..., draws.shape[3] % 2 :], 2, axis=3), axis=2)
    varies = np.ptp(draws, axis=(2, 3)) > 0
    ess = np.full(varies.shape, float(draws[0, 0].size))
    ess[varies] = array_stats.ess(draws[varies])
    pooled = draws.transpose(0, 2, 3, 1).reshape(len(draws), draws.shape[2], -1)
    r_hat, moves = np.ones(len(draws)), varies.any(axis=1)
    r_hat[moves] = array_stats.rhat(pooled[moves])
    return r_hat, ess.sum(axis=1)
