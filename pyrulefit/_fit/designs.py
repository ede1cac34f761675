"""Growing one rule set's terms, and putting the terms of all rule sets together."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from pyrulefit._data.arrays import Ints
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import listed
from pyrulefit._fit.auto.edges import with_gradual_edges
from pyrulefit._fit.auto.products import screened_interactions
from pyrulefit._fit.auto.screened_rules import ScreenedRules
from pyrulefit._fit.modifiers import add_modified_effects
from pyrulefit._fit.monitor import single_threaded_blas
from pyrulefit._fit.propensity import add_propensity_scores, confounding_rules
from pyrulefit._fit.recipe import Recipe
from pyrulefit._rules.cleaning import RuleFilter
from pyrulefit._rules.rule import Rule
from pyrulefit._shrinkage.shrinkage import derived_seed
from pyrulefit._study.sample import Sample
from pyrulefit._terms.design import Design
from pyrulefit._terms.linear import hinge_terms, linear_terms
from pyrulefit._terms.products import Product
from pyrulefit._terms.term import Term, term_values

_ORDER_OF_KINDS = "linear", "hinge", "product", "gradual", "rule"


def shared_terms(sample: Sample, recipe: Recipe) -> list[Term]:
    """The linear terms and dummies, which every rule set has."""
    columns = range(len(sample.schema)) if recipe.linear_terms else sorted(set(recipe.unpenalized))
    terms = linear_terms(sample.schema, sample.x, columns, recipe.winsorize)
    return [term for term in terms if not _is_absorbed(sample, term.columns)]


def _is_absorbed(sample: Sample, columns: Iterable[int]) -> bool:
    """Whether a term on these columns is constant within baseline strata, and so has no effect."""
    return all(sample.schema.names[column] in sample.effects.absorbed for column in columns)


def _is_spanned(sample: Sample, recipe: Recipe, rule: Rule) -> bool:
    """Whether unpenalized terms already stand for the rule, which would only blur their values."""
    column = rule[0].column
    is_unpenalized = column in recipe.unpenalized
    return len(rule) == 1 and is_unpenalized and sample.schema.columns[column].is_categorical


def build_design(
    sample: Sample,
    recipe: Recipe,
    seed: int,
    number: int,
    after_tree: Callable[[int], None] = lambda n_terms: None,
    cancel: Event | None = None,
) -> Design:
    """The design of one rule set. The same seed and number give the same design again.

    The pilot, whose number is ``n_rule_sets``, has the middle roughness.
    """
    seed, linear = derived_seed(seed, number), shared_terms(sample, recipe)
    roughness = (number + 0.5) / recipe.n_rule_sets if number < recipe.n_rule_sets else 0.5
    with single_threaded_blas:
        sample = sample.completed(number)
        grown = _grow(sample, recipe, seed, roughness, lambda size: after_tree(len(linear) + size))
        hinges = hinge_terms(sample.x, grown.rules, recipe.n_knots, roughness)
        ramps = linear + [term for term in hinges if not _is_absorbed(sample, term.columns)]
        design = Design(
            sample,
            ramps + grown.terms,
            recipe.shrinkage._coding(),
            [-1] * len(ramps) + grown.sources,
            recipe.unpenalized,
            recipe.exposure,
            roughness,
        )
        _refuse_collinear(design)
        for column in grown.products:
            design.add_sum(column, kind="product")
        add_modified_effects(design, recipe, grown.screened)
        if recipe.exposure is not None and recipe.is_sampled:
            add_propensity_scores(
                design, recipe.exposure, seed, cancel, modifies=not recipe.is_textbook
            )
        if recipe.is_sampled:
            design.adapt_to_clusters()
    return design


class _Grown(NamedTuple):
    """Each rule with its term and its source's position, and what the default's screen found."""

    rules: list[Rule]
    terms: list[Term]
    sources: list[int]
    products: list[Product]
    screened: list[int]


def _grow(
    sample: Sample, recipe: Recipe, seed: int, roughness: float, after_tree: Callable[[int], None]
) -> _Grown:
    grown, seen = _Grown([], [], [], [], []), RuleFilter(sample.x)
    for position, source in enumerate(recipe.sources):
        proposals = source._propose(sample, seed)
        if isinstance(source, ScreenedRules):
            found = source.find(sample, seed, roughness)
            every = found.rules + confounding_rules(sample, recipe.exposure, seed)
            proposals = iter([[r for r in every if not _is_spanned(sample, recipe, r)]])
            grown.screened.extend(found.predictors)
        rules: list[Rule] = []
        for proposed in proposals:
            admitted = source._admit(proposed, seen)
            rules += [r for r in admitted if not _is_absorbed(sample, (c.column for c in r))]
            after_tree(len(grown.rules) + len(rules))
        if isinstance(source, ScreenedRules) and recipe.has_auto_shrinkage:
            grown.products.extend(screened_interactions(sample, found))
            grown.terms.extend(with_gradual_edges(sample.x, rules, roughness, seed))
        else:
            grown.terms.extend(Term("rule", rule) for rule in rules)
        grown.rules.extend(rules)
        grown.sources.extend([position] * len(rules))
    return grown


def _refuse_collinear(design: Design) -> None:
    terms = [term for term, free in zip(design.terms, design.is_unpenalized, strict=True) if free]
    if not terms:
        return
    correlations = np.atleast_2d(np.corrcoef(term_values(terms, design.sample.x)))
    # With the intercept they must leave a row over, or they fit any outcome exactly.
    is_saturated = len(terms) + 1 >= len(design.sample)
    if is_saturated or np.linalg.matrix_rank(correlations, tol=1e-9) < len(terms):
        names = dict.fromkeys(design.sample.schema.names[term.columns[0]] for term in terms)
        raise InputError(
            f"The unpenalized predictors {listed(names)} are collinear, or too many for the rows, "
            "so their coefficients are not determined.",
            "Leave one out of " + parameter("unpenalized") + ".",
        )


def union(linear: list[Term], term_lists: Sequence[list[Term]]) -> tuple[list[Term], list[Ints]]:
    """The terms by kind, each once, and where each list's terms stand among them."""
    keyed = [_with_keys(terms) for terms in [linear, *term_lists]]
    groups: dict[str, dict[Any, Term]] = {kind: {} for kind in _ORDER_OF_KINDS}
    for terms in keyed:
        for key, term in terms.items():
            groups["linear" if term.kind == "level" else term.kind].setdefault(key, term)
    every = {key: term for group in groups.values() for key, term in group.items()}
    position = {key: number for number, key in enumerate(every)}
    positions = [np.array([position[key] for key in terms], dtype=int) for terms in keyed[1:]]
    return list(every.values()), positions


def term_sources(designs: Sequence[Design]) -> dict[Term, int]:
    """The rule source of each term, in the first rule set that has it."""
    pairs = (zip(design.terms, design.sources.tolist(), strict=True) for design in designs)
    return dict(reversed([pair for of_design in pairs for pair in of_design]))


def _with_keys(terms: list[Term]) -> dict[Any, Term]:
    """The terms by a key that ignores the order of conditions, and keeps repeats apart."""
    seen: Counter[Any] = Counter()
    keyed = {}
    for term in terms:
        identity = term.kind, frozenset(term.factors)
        seen[identity] += 1
        keyed[identity, seen[identity]] = term
    return keyed
