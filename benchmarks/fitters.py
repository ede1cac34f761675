"""Rule growing and the Bayesian fits on D1, beside pre, horseshoe and infHS.

The times leave out starting R and loading its packages.
"""

import tempfile
import warnings
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from arviz_stats.base import array_stats
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

import pyrulefit as prf
from benchmarks.peers import PeerRun, row, run_peer, timed
from benchmarks.workloads import IS_QUICK
from pyrulefit._rules.cleaning import RuleFilter
from pyrulefit._study.sample import Sample
from pyrulefit._study.training_data import training_data

SEED = 42
RULES_FROM_PRE = 1969
ROWS_FOR_ESS = 100


class Size(NamedTuple):
    n_trees: int
    rule_step: int
    warmup: int
    draws: int
    infhs_sweeps: int
    variational_sweeps: int
    # The rejection sampler of infHS can stall for good.
    infhs_patience_seconds: float


THESIS = Size(500, 1, 250, 2000, 100, 10, 400)
QUICK = Size(10, 20, 10, 80, 20, 3, 30)


class Bench:
    """Each peer runs once, however many rows need it."""

    def __init__(self, size: Size, folder: Path) -> None:
        self.size, self.folder, self.data = size, folder, prf.datasets.load_thesis("d1")
        self.X, self.y = self.data.X_train, self.data.y_train
        self.trees = prf.ConditionalTrees(n_trees=size.n_trees)
        # pre's rules and then horserule's, which neither side grows here.
        self.rules = [self.trees, prf.GivenRules(self.data.rules[RULES_FROM_PRE :: size.rule_step])]

    def fit(self, shrinkage: Any) -> prf.RuleFitRegressor:
        settings = {"winsorize": 0.05, "random_state": SEED, "verbose": False}
        model = prf.RuleFitRegressor(rules=self.rules, shrinkage=shrinkage, **settings)
        return model.fit(self.X, self.y)

    def horseshoe(self, draws: int) -> prf.RuleFitRegressor:
        return self.fit(prf.Horseshoe(warmup=self.size.warmup, draws=draws, chains=1))

    def informative(self, **options: Any) -> prf.RuleFitRegressor:
        return self.fit(prf.InformativeHorseshoe(center=False, chains=1, **options))

    def exported(self, model: prf.RuleFitRegressor, name: str) -> Path:
        model.export(self.X, self.y, self.folder / name)
        self.X.to_csv(self.folder / name / "predictors.csv", index=False)
        return self.folder / name

    @cached_property
    def horseshoe_inputs(self) -> Path:
        return self.exported(self.horseshoe(draws=10), "horseshoe")

    @cached_property
    def infhs_inputs(self) -> Path:
        return self.exported(self.informative(warmup=0, draws=10), "infhs")

    @cached_property
    def pre_run(self) -> PeerRun:
        return run_peer(self.horseshoe_inputs, "time_pre", self.size.n_trees)

    @cached_property
    def horseshoe_run(self) -> PeerRun:
        length = self.size.warmup, self.size.draws
        return run_peer(self.horseshoe_inputs, "time_horseshoe", *length)

    def ess(self, model: prf.RuleFitRegressor, draws: np.ndarray | None = None) -> float:
        """The median bulk ESS of the Shapley values of the predictors that matter."""
        draws = model.coef_draws_ if draws is None else draws
        weights = prf.explain(model, self.X[:ROWS_FOR_ESS])._draws.weights
        values = np.zeros((self.X.shape[1], ROWS_FOR_ESS, len(draws)))
        for player, places, part in weights.for_rows(slice(0, ROWS_FOR_ESS)):
            values[player] += part.T @ draws[:, places].T
        active = values[self.X.columns.isin(self.data.truth.active)]
        return float(np.median(array_stats.ess(active[:, :, None, :])))


def rule_growing(bench: Bench) -> dict[str, Any]:
    def grow() -> int:
        data = training_data(bench.X, bench.y, "raise")
        sample, seen = Sample(data.schema, data.x, bench.y.to_numpy()), RuleFilter(data.x)
        return sum(len(bench.trees._admit(t, seen)) for t in bench.trees._propose(sample, SEED))

    repeats, peer = 5, bench.pre_run
    seconds, counts = timed(lambda: [grow() for _ in range(repeats)])
    note = f"{bench.size.n_trees} trees, {counts[0]:,} rules."
    return row("Growing pre's rules", "pre", seconds / repeats, peer.seconds, note, peer.problem)


def horseshoe_mixing(bench: Bench) -> dict[str, Any]:
    peer, sweeps = bench.horseshoe_run, bench.size.warmup + bench.size.draws
    seconds, model = timed(lambda: bench.horseshoe(bench.size.draws))
    ess, theirs = bench.ess(model), None
    notes = [f"{sweeps:,} sweeps. Our whole fit: {seconds:.1f} s, ESS {ess:.0f}.", peer.problem]
    if peer.seconds is not None:
        peer_ess = bench.ess(model, peer.draws)
        theirs = 100 * peer.seconds / peer_ess
        notes.append(f"The peer's sampler: {peer.seconds:.1f} s, ESS {peer_ess:.0f}.")
    work = "Horseshoe: 100 effective draws of the Shapley values"
    return row(work, "horseshoe", 100 * seconds / ess, theirs, *notes)


def informative_gibbs(bench: Bench) -> dict[str, Any]:
    size, patience = bench.size, bench.size.infhs_patience_seconds
    # If the peer stalls, the start of the same chain still gives its speed.
    for sweeps in (size.infhs_sweeps, 12):
        warmup, kept = sweeps // 4, sweeps - sweeps // 4
        peer = run_peer(bench.infhs_inputs, "time_infhs_gibbs", warmup, kept, patience=patience)
        if peer.seconds is not None:
            break
    seconds, model = timed(lambda: bench.informative(warmup=size.warmup, draws=size.draws))
    notes = [f"Our ESS: {bench.ess(model):.0f} of {size.draws:,} draws.", peer.problem]
    theirs = None
    if peer.seconds is not None:
        theirs = peer.seconds / sweeps
        notes.append(f"The peer's: {bench.ess(model, peer.draws):.0f} of {kept:,}.")
    ours = seconds / (size.warmup + size.draws)
    return row("Informative horseshoe, Gibbs: one sweep", "infHS", ours, theirs, *notes)


def informative_variational(bench: Bench) -> dict[str, Any]:
    def seconds(sweeps: int) -> float:
        options = {"method": "variational", "max_iter": sweeps, "tol": 0, "draws": 10}
        return timed(lambda: bench.informative(**options))[0]

    sweeps, patience = bench.size.variational_sweeps, bench.size.infhs_patience_seconds
    peer = run_peer(bench.infhs_inputs, "time_infhs_variational", sweeps, patience=patience)
    # Ours are short, so more of them are needed to stand out from the rest of the fit.
    ours = (seconds(1 + 5 * sweeps) - seconds(1)) / (5 * sweeps)
    work = "Informative horseshoe, variational: one sweep"
    return row(work, "infHS", ours, peer.seconds, peer.problem)


def whole_horserule(bench: Bench) -> dict[str, Any]:
    def pipeline(draws: int) -> prf.RuleFitRegressor:
        model = bench.horseshoe(draws)
        prf.explain(model, bench.X).interval()
        return model

    pre, sampler = bench.pre_run, bench.horseshoe_run
    for draws in (bench.size.draws // share for share in (8, 4, 2, 1)):
        seconds, model = timed(lambda draws=draws: pipeline(draws))
        least_ess = 0 if sampler.draws is None else bench.ess(model, sampler.draws)
        if (ess := bench.ess(model)) >= least_ess:
            break
    notes = [f"Ours: {draws:,} draws, ESS {ess:.0f}.", pre.problem or sampler.problem]
    theirs = None
    if pre.seconds is not None and sampler.seconds is not None:
        theirs = pre.seconds + sampler.seconds
        notes.append(f"The peers: ESS {least_ess:.0f}, and no time for Shapley values.")
    work = "Textbook HorseRule: rules, fit and intervals"
    return row(work, "pre and horseshoe", seconds, theirs, *notes)


def _measure(*rows: Callable[[Bench], dict[str, Any]]) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        bench = Bench(QUICK if IS_QUICK else THESIS, Path(folder))
        bench.horseshoe(draws=10)  # Starts R.
        return [measure_row(bench) for measure_row in rows]


def measure_horserule() -> list[dict[str, Any]]:
    return _measure(rule_growing, horseshoe_mixing, whole_horserule)


def measure_infhs() -> list[dict[str, Any]]:
    return _measure(informative_gibbs, informative_variational)
