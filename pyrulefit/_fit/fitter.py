"""The fit itself: grow each rule set, shrink its coefficients in R, and pool the results."""

from collections.abc import Callable, Mapping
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
from pyrulefit._model.diagnostics import Diagnosis, Diagnostics
from pyrulefit._model.ensemble import Ensemble, RuleSet
from pyrulefit._model.noise import Noise
from pyrulefit._shrinkage.chains import Chains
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
        return self._fit_rule_sets(piloted(sample, self.recipe, self.seed))

    def _fit_rule_sets(self, sample: Sample) -> Pooled:
        designs = self._grow(sample)
        fits = self._shrink(designs, dict.fromkeys(range(len(designs))))
        fitted_terms = [design.all_terms for design in designs]
        ranges = {} if self.recipe.is_textbook else curved_ranges(sample.x, chain(*fitted_terms))
        term_lists = [of_rule_set + tail_terms(ranges) for of_rule_set in fitted_terms]
        terms, positions = union(shared_terms(sample, self.recipe), term_lists)
        filler = None
        if self.missing == "impute":
            filler = GapFiller.of(sample.schema, sample.x, [design.sample.x for design in designs])
            sample = replace(sample, x=filler.fill(sample.x))
        background = Background.of(terms, sample.x, sample.study.population_weights)

        def pooled() -> list[Ensemble]:
            posteriors = (
                [
                    with_tails(own, fitted_terms[k], ranges, derived_seed(self.seed, k, 1 + output))
                    for output, own in enumerate(fit.posteriors)
                ]
                for k, fit in fits.items()
            )
            by_output = zip(*posteriors, strict=True)
            rule_sets = (list(map(RuleSet, positions, of_output)) for of_output in by_output)
            return [
                Ensemble(sample.schema, terms, of_output, background, self.missing, filler)
                for of_output in rule_sets
            ]

        diagnosis = Diagnosis(ensembles := pooled(), sample.x)
        while self.recipe.has_auto_shrinkage and (lagging := _lagging(diagnosis, fits)):
            fits |= self._shrink(designs, lagging)
            diagnosis.update(ensembles := pooled())
        routes = {fit.route for fit in fits.values()}
        route = "expansion" if "expansion" in routes else max(routes)
        overfits = [fit.overfit for fit in fits.values() if fit.overfit is not None]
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
        diagnostics = diagnosis.result()
        sources = term_sources(designs)
        return Pooled(ensembles, diagnostics, route, sample, noise, sources, changes)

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
            return Parallel(self.n_jobs, prefer="threads")(
                delayed(_grow_rule_set)(sample, recipe, self.seed, number, check, monitor)
                for number in range(recipe.n_rule_sets)
            )

    def _shrink(
        self, designs: list[Design], earlier: Mapping[int, Chains | None]
    ) -> dict[int, Fit]:
        """The fits of the rule sets in ``earlier``, which continue any chains that it has.

        The cores are shared between the rule sets and their chains.
        """
        n_runs, n_steps, _ = self.recipe.shrinkage._workload()
        n_cores = effective_n_jobs(self.n_jobs)
        n_at_once = min(n_cores, len(earlier))
        title = "Sampling longer" if any(earlier.values()) else "Fitting in R"
        with monitored(title, len(earlier) * n_runs * n_steps, self.verbose) as monitor:
            run = Run(
                self.seed,
                monitor.advance,
                monitor.cancel,
                n_jobs=n_cores // n_at_once,
                may_approximate=self.recipe.has_auto_shrinkage,
            )
            runs = {
                k: replace(run, seed=derived_seed(self.seed, k), earlier=earlier[k])
                for k in earlier
            }
            fits = Parallel(n_at_once, prefer="threads")(
                delayed(_fit_rule_set)(self.recipe, designs[k], own) for k, own in runs.items()
            )
        return dict(zip(earlier, fits, strict=True))


def _lagging(diagnosis: Diagnosis, fits: Mapping[int, Fit]) -> dict[int, Chains]:
    """The chains that should go on, and still may."""
    chains = {k: fits[k].chains for k in diagnosis.lagging_rule_sets(TUNING.pooled_ess)}
    return {k: own for k, own in chains.items() if own and own.doublings < TUNING.most_doublings}


def _grow_rule_set(
    sample: Sample,
    recipe: Recipe,
    seed: int,
    number: int,
    check_size: Callable[[int], None],
    monitor: Monitor,
) -> Design:
    """It takes the monitor and not its event, since only the monitor can go to another process."""

    def after_tree(n_terms: int) -> None:
        check_size(n_terms)
        monitor.advance(1)

    return build_design(sample, recipe, seed, number, after_tree, monitor.cancel)


def _fit_rule_set(recipe: Recipe, design: Design, run: Run) -> Fit:
    with single_threaded_blas, design.cached():
        return recipe.shrinkage._fit(design, run)
