"""The fit itself: grow each rule set, shrink its coefficients in R, and pool the results."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.imputation import GapFiller, imputed
from pyrulefit._data.messages import listed
from pyrulefit._families.sample import Sample
from pyrulefit._models.ensemble import Ensemble, RuleSet
from pyrulefit._models.memory import available_bytes, check_memory
from pyrulefit._models.monitor import Monitor, monitored, single_threaded_blas
from pyrulefit._models.recipe import Recipe
from pyrulefit._rules.cleaning import RuleFilter
from pyrulefit._rules.rule import Rule
from pyrulefit._shrinkage.posterior import Posterior
from pyrulefit._shrinkage.shrinkage import Run, Shrinkage
from pyrulefit._terms.background import Background
from pyrulefit._terms.design import Design
from pyrulefit._terms.linear import hinge_terms, linear_terms
from pyrulefit._terms.term import Term, term_values
from r_bridge import find_runtime

SEED_LIMIT = 2**31


def fit_ensemble(
    sample: Sample, recipe: Recipe, *, missing: str, seed: int, n_jobs: int | None, verbose: Any
) -> tuple[Ensemble, Floats]:
    """The ensemble, and the training rows with any gaps filled as a new row's would be."""
    find_runtime()  # Without R, say so before the trees are grown.
    n_runs, n_steps, _ = recipe.shrinkage._workload()
    designs = build_designs(sample, recipe, seed=seed, n_jobs=n_jobs, verbose=verbose)
    with monitored("Fitting in R", len(designs) * n_runs * n_steps, verbose) as monitor:
        chains = Parallel(n_jobs, prefer="threads")(
            delayed(_fit_chain)(recipe.shrinkage, design, _seed_for(seed, number, run), monitor)
            for number, design in enumerate(designs)
            for run in range(n_runs)
        )
    terms, places = _union(_linear_terms(sample, recipe), [design.terms for design in designs])
    rule_sets = [
        RuleSet(own, Posterior.joined(chains[number * n_runs : (number + 1) * n_runs]))
        for number, own in enumerate(places)
    ]
    filler, x = None, sample.x
    if missing == "impute":
        filler = GapFiller.of(sample.schema, [design.sample.x for design in designs])
        x = filler.fill(x)
    return Ensemble(sample.schema, terms, rule_sets, Background.of(terms, x), missing, filler), x


def build_designs(
    sample: Sample, recipe: Recipe, *, seed: int, n_jobs: int | None, verbose: Any
) -> list[Design]:
    """One design for each rule set. The same seed gives the same designs again."""
    linear = _linear_terms(sample, recipe)
    n_parallel = effective_n_jobs(n_jobs)
    check = partial(check_memory, sample, recipe, n_parallel=n_parallel, free=available_bytes())
    check(len(linear))
    n_trees = sum(getattr(source, "n_trees", 1) for source in recipe.sources)
    with monitored("Growing rules", recipe.n_rule_sets * n_trees, verbose) as monitor:
        return Parallel(n_jobs, prefer="threads")(
            delayed(_build_design)(sample, recipe, linear, number, seed, monitor, check)
            for number in range(recipe.n_rule_sets)
        )


def _seed_for(seed: int, rule_set: int, run: int = 0) -> int:
    """The first of everything starts from the user's own seed, as an R script would."""
    if rule_set == run == 0:
        return seed
    return int(np.random.default_rng([seed, rule_set, run]).integers(SEED_LIMIT))


def _linear_terms(sample: Sample, recipe: Recipe) -> list[Term]:
    places = range(len(sample.schema)) if recipe.linear_terms else sorted(set(recipe.unpenalized))
    return linear_terms(sample.schema, sample.x, places, recipe.winsorize)


def _build_design(
    sample: Sample,
    recipe: Recipe,
    linear: list[Term],
    number: int,
    seed: int,
    monitor: Monitor,
    check_size: Callable[[int], None],
) -> Design:
    seed = _seed_for(seed, number)
    with single_threaded_blas:
        sample = replace(
            sample, x=imputed(sample.x, sample.family.imputation_columns(sample), seed)
        )
        seen = RuleFilter(sample.x)
        sources: list[int] = []
        rules: list[Rule] = []
        for place, source in enumerate(recipe.sources):
            for proposed in source._propose(sample, seed):
                rules += source._admit(proposed, seen)
                check_size(len(linear) + len(rules))
                monitor.advance(1)
            sources += [place] * (len(rules) - len(sources))
        hinges = hinge_terms(sample.x, rules, recipe.n_knots, (number + 0.5) / recipe.n_rule_sets)
        terms = [*linear, *hinges, *(Term("rule", rule) for rule in rules)]
        sources = [-1] * (len(linear) + len(hinges)) + sources
        design = Design(sample, terms, recipe.shrinkage._coding(), sources, recipe.unpenalized)
        _refuse_collinear(design)
        if not recipe.shrinkage._reads_rows(sample, len(design)):
            design.gram  # noqa: B018 (cached here, once for all chains)
    return design


def _refuse_collinear(design: Design) -> None:
    terms = [term for term, free in zip(design.terms, design.is_unpenalized, strict=True) if free]
    if not terms:
        return
    correlations = np.atleast_2d(np.corrcoef(term_values(terms, design.sample.x)))
    # With the intercept they must leave a row over, or they fit any outcome exactly.
    is_saturated = len(terms) + 1 >= len(design.sample)
    if is_saturated or np.linalg.matrix_rank(correlations, tol=1e-9) < len(terms):
        names = dict.fromkeys(design.sample.schema.names[term.columns[0]] for term in terms)
        raise ValueError(
            f"The unpenalized predictors {listed(names)} are collinear, or too many for the rows, "
            "so their coefficients are not determined. Leave one out of unpenalized."
        )


def _fit_chain(shrinkage: Shrinkage, design: Design, seed: int, monitor: Monitor) -> Posterior:
    with single_threaded_blas:
        return shrinkage._fit(design, Run(seed, monitor.advance, monitor.cancel))


def _union(linear: list[Term], term_lists: Sequence[list[Term]]) -> tuple[list[Term], list[Ints]]:
    """Linear terms, hinges and rules, each once, and where each list's terms stand among them."""
    keyed = [_with_keys(terms) for terms in [linear, *term_lists]]
    union: dict[Any, Term] = {}
    for group in ("linear", "hinge", "rule"):
        for terms in keyed:
            union |= {k: t for k, t in terms.items() if t.prior_group == group and k not in union}
    position = {key: place for place, key in enumerate(union)}
    places = [np.array([position[key] for key in terms], dtype=int) for terms in keyed[1:]]
    return list(union.values()), places


def _with_keys(terms: list[Term]) -> dict[Any, Term]:
    """Given rules may repeat within one list, and each repeat stays a term of its own."""
    seen: Counter[Any] = Counter()
    keyed = {}
    for term in terms:
        identity = term.kind, frozenset(term.conditions)
        seen[identity] += 1
        keyed[identity, seen[identity]] = term
    return keyed
