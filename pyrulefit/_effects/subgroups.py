"""Subgroups, and whether a model can tell how an effect differs between them.

A model that has no term for such a difference puts it at exactly 0, and shrinkage puts a weak
one close to 0. Either way its interval is narrow whatever the truth, and so are the subgroups'
own, since each then borrows the others' rows.
"""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from pyrulefit._data.arrays import Floats, Mask
from pyrulefit._data.errors import InputError, InputWarning, either, parameter
from pyrulefit._data.frames import as_frame
from pyrulefit._data.messages import count, listed
from pyrulefit._data.schema import level_label
from pyrulefit._effects.result import Question
from pyrulefit._effects.standardisation import link_differences, terms_on
from pyrulefit._effects.values import RowGroups, groups_of
from pyrulefit._model.ensemble import Ensemble, Rows, RuleSet
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.summary import tails

_MOST_SUBGROUPS = 50
_ROUNDING = 1e-9
_NEARLY_ALL = 0.99


def subgroups_of(
    fitted: Fitted, X: Any, rows: Rows, column: int, by: Any, weights: Floats
) -> tuple[tuple[str, ...], RowGroups]:
    """The names in ``by``, of predictors or other columns, and the usable rows' subgroups."""
    if by is None:
        return (), RowGroups(np.zeros(len(weights), dtype=int), [None])
    names = tuple(by) if isinstance(by, list | tuple) else (by,)
    if not (names and all(isinstance(name, str) for name in names)) or len(set(names)) < len(names):
        problem = parameter("by") + " must be the name of a column, or a list of different names."
        raise InputError(problem, "For groups of your own, add a column that labels them.")
    each = [_groups_by(fitted, X, rows, column, name, weights) for name in names]
    groups = each[0] if len(each) == 1 else _crossed(each)
    for shown, found in [*zip(map(repr, names), each, strict=True), (parameter("by"), groups)]:
        n_groups = len(np.unique(found.codes[(found.codes >= 0) & (weights > 0)]))
        if not 2 <= n_groups <= _MOST_SUBGROUPS:
            raise InputError(
                shown + f" divides these rows into {count(n_groups, 'subgroup')}, and there "
                f"may be from 2 to {_MOST_SUBGROUPS}.",
                "Choose another " + parameter("by") + ", or merge its levels.",
            )
    return names, groups


def _groups_by(
    fitted: Fitted, X: Any, rows: Rows, column: int, by: str, weights: Floats
) -> RowGroups:
    schema = fitted.ensemble.schema
    if by == schema.names[column]:
        problem = f"{by!r} cannot be both the predictor and " + parameter("by") + "."
        raise InputError(problem, "For the effect among the exposed, pass only their rows.")
    if by not in schema.names and by in as_frame(X):
        return groups_of(as_frame(X)[by][rows.usable], weights)
    schema.position(by, parameter("by"))
    values = schema.decode(rows.given[rows.usable])[by]
    # Without an exposure, the fit takes each value of a modifier for a subgroup.
    has_levels = fitted.record.exposure is None and by in fitted.record.modifiers
    return groups_of(values.astype("category") if has_levels else values, weights)


def _crossed(each: list[RowGroups]) -> RowGroups:
    """A group for each combination that occurs, labelled by a tuple."""
    table = np.column_stack([groups.codes for groups in each])
    is_known, codes = (table >= 0).all(axis=1), np.full(len(table), -1)
    cells, codes[is_known] = np.unique(table[is_known], axis=0, return_inverse=True)
    labels = [tuple(g.labels[code] for g, code in zip(each, cell, strict=True)) for cell in cells]
    return RowGroups(codes, labels)


def _is_named(fitted: Fitted, column: int, other: int) -> bool:
    record, names = fitted.record, fitted.ensemble.schema.names
    pair = {names[column], names[other]}
    if record.exposure is None:
        return names[other] in record.modifiers
    return any(pair == {record.exposure, modifier} for modifier in record.modifiers)


def estimable_differences(question: Question) -> tuple[Mask, list[InputWarning]]:
    """Which differences from the first subgroup can be reported, and a note on any others.

    Of crossed subgroups, a difference needs each column in which the two differ.
    """
    fitted, masks, notes = question.fitted, [], []
    for position, by in enumerate(question.by):
        labels = [question.parts(subgroup)[position][1] for subgroup in question.subgroups]
        differs = np.array([label != labels[0] for label in labels[1:]])
        found = _estimable_by(question, by)
        masks.append(found | ~differs[:, None])
        if not found[differs].all():
            others = [labels[0], *compress(labels[1:], differs)]
            notes.append(_why_withheld(fitted, question.column, by, others, found[differs]))
    return np.all(masks, axis=0), notes


def _estimable_by(question: Question, by: str) -> Mask:
    """Shape (later subgroups, later values): which differences from the first can be reported.

    A modifier that was named in advance needs a term for the difference. Any other also needs
    the verdict's support for the pair, and an interval for those terms that excludes zero.
    """
    fitted, outputs, level = question.fitted, question.measure.outputs, question.level
    population, column, values = question.population, question.column, question.values
    names = fitted.ensemble.schema.names
    is_estimable = np.zeros((len(population.shares) - 1, len(values) - 1), dtype=bool)
    if by not in names:
        return is_estimable
    other = names.index(by)
    for ensemble in (fitted.ensembles[output] for output in outputs):
        effects = link_differences(_only_terms_on(ensemble, other), population, column, values)
        draws = effects[1:, 1:] - effects[0, 1:]
        has_term = np.abs(draws) > _ROUNDING * np.abs(effects).max()
        if _is_named(fitted, column, other):
            # Unshrunk terms are in every rule set, and so in every draw.
            is_estimable |= has_term.mean(axis=2) > _NEARLY_ALL
        elif ensemble.evidence is not None:
            p_value = len(outputs) * ensemble.evidence.of_pair([column], [other])
            lower, upper = np.quantile(draws, tails(level), axis=2)
            is_clear = has_term.any(axis=2) & ((lower > 0) | (upper < 0))
            if p_value <= 1 - level:
                is_estimable |= has_term.any(axis=2) & is_clear.any(axis=1, keepdims=True)
    return is_estimable


def _only_terms_on(ensemble: Ensemble, column: int) -> Ensemble:
    """The ensemble with only the terms that involve this column."""
    kept, rule_sets = terms_on(ensemble.terms, column), []
    for rule_set in ensemble.rule_sets:
        is_kept, whole = np.isin(rule_set.places, kept), rule_set.posterior
        part = replace(whole, coef=whole.coef[is_kept], coef_draws=whole.coef_draws[:, is_kept])
        rule_sets.append(RuleSet(rule_set.places[is_kept], part))
    return replace(ensemble, rule_sets=rule_sets)


def _why_withheld(
    fitted: Fitted, column: int, by: str, labels: list[Any], is_estimable: Mask
) -> InputWarning:
    """The note that says which differences between subgroups are withheld, and the cure."""
    names = fitted.ensemble.schema.names
    name, (first, *later) = names[column], map(level_label, labels)
    lacking = [label for label, flags in zip(later, is_estimable, strict=True) if not flags.all()]
    if is_estimable.any():
        problem = (
            f"Some differences in the effect of {name!r} between {by!r} {first!r} and "
            f"{listed(dict.fromkeys(lacking))} are withheld: the model has no term for them, or "
            "only shrunk ones."
        )
    else:
        problem = (
            f"The model takes the effect of {name!r} to be about the same across {by!r}: it has no "
            "term for a difference, or only shrunk ones that its tests do not support. That does "
            "not show that there is none, so the differences between subgroups and the subgroups' "
            "own intervals are withheld."
        )
    if by not in names:
        start = f"Add {by!r} to the predictors, and fit with "
    elif _is_named(fitted, column, names.index(by)):
        return InputWarning(problem, "Use a model that was not pruned, and the default values.")
    else:
        start = "To estimate them, fit with "
    modifiers = either(str(parameter("modifiers", [by])), parameter("by", by))
    return InputWarning(problem, start + parameter("exposure", name) + " and " + modifiers + ".")
