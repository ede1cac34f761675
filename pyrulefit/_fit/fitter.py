"""The fit itself: grow each rule set, shrink its coefficients in R, and pool the results."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from pyrulefit._data.arrays import Floats
from pyrulefit._fit.auto.tails import curved_ranges, tail_terms, with_tails
from pyrulefit._fit.auto.tuning import TUNING
from pyrulefit._fit.changes import with_changes
from pyrulefit._fit.designs import build_design, shared_terms, term_sources, union
from pyrulefit._fit.memory import available_bytes, check_memory
from pyrulefit._fit.monitor import Monitor, monitored, single_threaded_blas
from pyrulefit._fit.noise import fit_noise
from pyrulefit._fit.pilot import piloted
from pyrulefit._fit.recipe import Recipe
from pyrulefit._imputation.chain import imputations_of
from pyrulefit._imputation.new_rows import GapFiller
from pyrulefit._model.diagnostics import Diagnostics, diagnose
from pyrulefit._model.ensemble import Ensemble, RuleSet
from pyrulefit._model.noise import Noise
from pyrulefit._shrinkage.shrinkage import Fit, Run, derived_seed
from pyrulefit._study.sample import Sample
from pyrulefit._terms.background import Background
from pyrulefit._terms.design import Design
from pyrulefit._terms.term import Term
from pyrulefit._verdict.subgroups import with_subgroups
from pyrulefit._verdict.testing import MOST_IMPUTATIONS, gather_evidence
from r_bridge import find_runtime


class Pooled(NamedTuple):
    """An ensemble for each output. ``sample`` has any gaps filled as a new row's would be."""

    ensembles: list[Ensemble]
    diagnostics: Diagnostics
    route: str
    recipe: Recipe
    sample: Sample
    noise: Noise | None
    sources: dict[Term, int]
    changes: list[Ensemble]


@dataclass(frozen=True)
class Fitter:
    recipe: Recipe
    missing: str
    seed: int
    n_jobs: int | None
    verbose: Any
    needs_verdict: bool = True

    def fit(self, sample: Sample) -> Pooled:
        find_runtime()  # Without R, say so before the trees are grown.
        self._check_size(sample)(len(shared_terms(sample, self.recipe)))
        named, size = self.recipe.named_in_advance, self.recipe.n_rule_sets
        if subgroups := self.recipe.subgroups:
            incomplete = np.flatnonzero(np.isnan(sample.x).any(axis=0)).tolist()
            named = tuple(dict.fromkeys([*subgroups, *incomplete]))
        sample = replace(sample, imputations=imputations_of(sample, named, self.seed, size))
        sample, recipe = piloted(sample, self.recipe, self.seed)
        return replace(self, recipe=recipe)._fit_rule_sets(sample)

    def _fit_rule_sets(self, sample: Sample) -> Pooled:
        designs = self._grow(sample)
        fits = self._shrink(designs)
        fitted_terms = [design.all_terms for design in designs]
        ranges = {} if self.recipe.is_textbook else curved_ranges(sample.x, chain(*fitted_terms))
        term_lists = [of_rule_set + tail_terms(ranges) for of_rule_set in fitted_terms]
        terms, positions = union(shared_terms(sample, self.recipe), term_lists)
        filler = None
        if self.missing == "impute":
            filler = GapFiller.of(sample.schema, sample.x, [design.sample.x for design in designs])
            sample = replace(sample, x=filler.fill(sample.x))
        background = Background.of(terms, sample.x, sample.study.population_weights)

        posteriors = (
            [
                with_tails(
                    posterior, fitted_terms[k], ranges, derived_seed(self.seed, k, 1 + output)
                )
                for output, posterior in enumerate(fit.posteriors)
            ]
            for k, fit in enumerate(fits)
        )
        rule_sets = (list(map(RuleSet, positions, own)) for own in zip(*posteriors, strict=True))
        ensembles = [
            Ensemble(sample.schema, terms, of_output, background, self.missing, filler)
            for of_output in rule_sets
        ]
        diagnostics = diagnose(ensembles, sample.x)
        routes = {fit.route for fit in fits}
        route = "expansion" if "expansion" in routes else max(routes)
        overfits = [fit.overfit for fit in fits if fit.overfit is not None]
        overfit = np.mean(overfits, axis=0) if overfits else np.zeros((len(ensembles), len(sample)))
        with single_threaded_blas:
            ensembles = self._with_evidence(ensembles, [d.sample for d in designs], overfit)
            noise = self._noise(ensembles[0], designs[0].sample, overfit[0])
            changes: list[Ensemble] = []
            if sample.family.cuts:
                completed = [design.sample for design in designs]
                ensembles, changes = with_changes(
                    ensembles, completed, tail_terms(ranges), self.recipe, self.seed
                )
        sources = term_sources(designs)
        return Pooled(ensembles, diagnostics, route, self.recipe, sample, noise, sources, changes)

    def _with_evidence(
        self, ensembles: list[Ensemble], samples: list[Sample], overfit: Floats
    ) -> list[Ensemble]:
        if not (ensembles[0].n_draws and self.needs_verdict):
            return ensembles
        is_imputed = samples[0].x is not samples[-1].x
        completed = samples[: MOST_IMPUTATIONS if is_imputed else 1]
        evidence = gather_evidence(ensembles, completed, overfit, self.recipe.named_in_advance)
        if self.recipe.subgroups:
            evidence = with_subgroups(
                evidence, ensembles, completed, overfit, self.recipe.subgroups
            )
        return [replace(e, evidence=tests) for e, tests in zip(ensembles, evidence, strict=True)]

    def _noise(self, ensemble: Ensemble, sample: Sample, overfit: Floats) -> Noise | None:
        if not self.recipe.noise_false_finds:
            return None
        sigma = float(ensemble.auxiliary_estimates["sigma"][0])
        return fit_noise(
            sample, ensemble.predict(sample.x), overfit, sigma, self.recipe.noise_false_finds
        )

    def _check_size(self, sample: Sample) -> Callable[[int], None]:
        n_cores = effective_n_jobs(self.n_jobs)
        return partial(check_memory, sample, self.recipe, n_cores, available_bytes())

    def _grow(self, sample: Sample) -> list[Design]:
        recipe = self.recipe
        check = self._check_size(sample)
        n_trees = sum(getattr(source, "n_trees", 1) for source in recipe.sources)
        with monitored("Growing rules", recipe.n_rule_sets * n_trees, self.verbose) as monitor:
            after_tree = partial(_after_tree, check, monitor)
            return Parallel(self.n_jobs, prefer="threads")(
                delayed(build_design)(sample, recipe, self.seed, number, after_tree)
                for number in range(recipe.n_rule_sets)
            )

    def _shrink(self, designs: list[Design]) -> list[Fit]:
        """The fits of the rule sets, with the cores shared between them and their chains."""
        n_runs, n_steps, _ = self.recipe.shrinkage._workload()
        n_cores, is_auto = effective_n_jobs(self.n_jobs), self.recipe.has_auto_shrinkage
        n_at_once = min(n_cores, len(designs))
        with monitored("Fitting in R", len(designs) * n_runs * n_steps, self.verbose) as monitor:
            run = Run(
                self.seed,
                monitor.advance,
                monitor.cancel,
                n_jobs=n_cores // n_at_once,
                may_approximate=is_auto,
                least_ess=TUNING.pooled_ess / len(designs) if is_auto else 0,
            )
            return Parallel(n_at_once, prefer="threads")(
                delayed(_fit_rule_set)(
                    self.recipe, design, replace(run, seed=derived_seed(self.seed, k))
                )
                for k, design in enumerate(designs)
            )


def _after_tree(check_size: Callable[[int], None], monitor: Monitor, n_terms: int) -> None:
    check_size(n_terms)
    monitor.advance(1)


def _fit_rule_set(recipe: Recipe, design: Design, run: Run) -> Fit:
    with single_threaded_blas, design.cached():
        return recipe.shrinkage._fit(design, run)
