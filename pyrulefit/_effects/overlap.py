"""Overlap (positivity): the rows whose propensity score makes their effect an extrapolation."""

from typing import NamedTuple

import numpy as np

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.errors import InputWarning
from pyrulefit._data.messages import listed
from pyrulefit._data.schema import level_label
from pyrulefit._effects.standardisation import Population
from pyrulefit._effects.values import decoded
from pyrulefit._model.fitted import Fitted
from pyrulefit._study.propensity import Propensity
from pyrulefit._study.sample import Sample
from pyrulefit._study.study import Study

MOST_EXTRAPOLATED = 0.1


class Overlap(NamedTuple):
    """``is_lacking`` says, by row and compared value, whether few rows with that value are alike.

    ``shares`` has the part of each subgroup that lacks counterparts at a later value or at the
    reference, of shape (subgroups, later values).
    """

    propensity: Propensity
    is_lacking: Mask
    shares: Floats

    @classmethod
    def of(
        cls, fitted: Fitted, population: Population, column: int, values: Floats
    ) -> "Overlap | None":
        """The overlap, if the column is the model's exposure."""
        schema, record, (x, masses) = fitted.ensemble.schema, fitted.record, population
        if schema.names[column] != record.exposure:
            return None
        propensity = None
        if record.assignment is not None:
            propensity = record.assignment.propensity
        elif x[:, column].min() <= values.min() and values.max() <= x[:, column].max():
            # The file of an earlier release holds no score, so these rows have to give it.
            propensity = Propensity.of(schema, x, column, Study(masses.sum(axis=0)))
        if propensity is None:
            return None
        groups = propensity.groups(values)
        is_lacking = propensity.lacks_counterparts(schema, x)[:, groups]
        return cls(propensity, is_lacking, masses @ (is_lacking[:, 1:] | is_lacking[:, :1]))

    @property
    def is_poor(self) -> bool:
        return bool(self.shares.max() > MOST_EXTRAPOLATED)

    def rare_ends(self, later: int) -> Mask:
        """Whether some row lacks counterparts at a later value, and whether at the reference."""
        return np.asarray(self.is_lacking[:, [1 + later, 0]].any(axis=0))


class Scores(NamedTuple):
    """The rows' ``chances`` of each of an exposure's groups, with their own ``groups``.

    Under its limit, a row has few counterparts in a group. ``ranges`` has each group's lowest and
    highest code.
    """

    chances: Floats
    groups: Ints
    weights: Floats
    limits: Floats
    ranges: list[tuple[float, float]]

    @classmethod
    def of(cls, propensity: Propensity, sample: Sample, column: int) -> "Scores":
        values, limits = sample.x[:, column], propensity.limits
        groups = propensity.groups(values)
        members = (values[groups == group] for group in range(len(limits)))
        ranges = [(own.min(), own.max()) for own in members]
        return cls(
            propensity.chances(sample.schema, sample.x), groups, sample.weights, limits, ranges
        )


def overlap_warning(
    overlap: Overlap, fitted: Fitted, values: Floats, subgroups: list[str] | None
) -> InputWarning:
    """The note on the comparison, and on any of the named ``subgroups``, that overlaps least."""
    name, schema = str(fitted.record.exposure), fitted.ensemble.schema
    subgroup, later = np.unravel_index(overlap.shares.argmax(), overlap.shares.shape)
    rare = values[[1 + int(later), 0]][overlap.rare_ends(int(later))]
    lacking = decoded(schema.columns[schema.names.index(name)], rare)
    where = "" if subgroups is None else f" in the subgroup {subgroups[subgroup]}"
    differences = listed(overlap.propensity.imbalanced)
    return InputWarning(
        f"For {overlap.shares.max():.0%} of the rows{where} the effect is an extrapolation: "
        f"few rows like them have {name!r} = {' or '.join(map(level_label, lacking))}. The groups "
        f"overlap poorly, and differ most in {differences}.",
        "Restrict the analysis to rows that could have either value, and leave out any predictor "
        "that is a result of the exposure.",
    )
