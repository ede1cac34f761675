"""The game of a sum of terms, played term by term instead of through predictions.

A rule's expectation is 1 or 0 for its conditions on known predictors, times the chance of the
others. Many rules share that unknown part, so each distinct part is asked for once.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._shapley.approaches.approach import Sampler
from pyrulefit._shapley.approaches.catalogue import Catalogue, Evaluated, all_of, unpacked
from pyrulefit._shapley.approaches.completions import Completion
from pyrulefit._shapley.coalitions.game import Game
from pyrulefit._shapley.groups import Players
from pyrulefit._shapley.inputs import ShapleyInputs


class TermGame(Game):
    """``used_terms`` are the terms that count, ramps first: the rows of ``term_means``."""

    def __init__(self, inputs: ShapleyInputs, players: Players, sampler: Sampler) -> None:
        super().__init__(inputs, players, sampler)
        assert inputs.term_sum is not None
        terms, coef = inputs.term_sum.terms, inputs.term_sum.coef
        has_draws = inputs.ensemble is not None and inputs.ensemble.n_draws > 0
        used = np.flatnonzero((coef != 0) | has_draws).tolist()
        ramps, rules = (
            [k for k in used if terms[k].is_ramp is is_ramp] for is_ramp in (True, False)
        )
        self.used_terms = np.array(ramps + rules, dtype=int)
        self._ramp_coef, self._rule_coef = coef[ramps], coef[rules]
        self._intercept = inputs.term_sum.intercept
        self.catalogue = Catalogue(
            [terms[k].ramp for k in ramps], [terms[k].conditions for k in rules], inputs.background
        )
        self.cells_per_row = len(self.used_terms)
        self._latest: tuple[slice, Evaluated] | None = None

    def _evaluated(self, rows: slice) -> Evaluated:
        if self._latest is None or self._latest[0] != rows:
            self._latest = rows, self.catalogue.evaluate(self.inputs.x[rows])
        return self._latest[1]

    def _fired(self, known: Mask, rows: slice) -> Mask:
        """Whether each rule's conditions on known predictors hold; shape (rules, rows)."""
        evaluated = self._evaluated(rows)
        return unpacked(all_of(evaluated.bits, self.catalogue.restricted(known)), evaluated.n_rows)

    def _ramp_means(self, known: Mask, completion: Completion) -> Iterator[tuple[Ints, Floats]]:
        if (unknown := np.flatnonzero(~known[self.catalogue.ramp_columns])).size:
            yield unknown, completion.ramp_means(self.catalogue, unknown)

    def _worth(self, known: Mask, rows: slice, completion: Completion) -> Floats:
        known_coef = self._ramp_coef * known[self.catalogue.ramp_columns]
        worth = (self._intercept + known_coef @ self._evaluated(rows).ramps)[:, None]
        for ramps, means in self._ramp_means(known, completion):
            worth = worth + np.tensordot(self._ramp_coef[ramps], means, 1)
        if not len(self._rule_coef):
            return worth
        parts, part_of = self.catalogue.distinct_parts(~known)
        by_part = sparse.csc_array((self._rule_coef, part_of, np.arange(len(part_of) + 1)))
        stakes = by_part @ self._fired(known, rows).astype(float)
        for block, chances in completion.chances(self.catalogue, parts):
            worth = worth + np.einsum("pr,prb->rb", stakes[block], chances)
        return worth

    def term_means(self, known: Mask, rows: slice, completion: Completion, out: Floats) -> None:
        """Write each term's expectation as (terms, rows), with ramps shifted to save digits."""
        ramps, rules = np.split(out, [len(self._ramp_coef)])
        centres = self.catalogue.background.ramps[:, :1]
        ramps[:] = self._evaluated(rows).ramps - centres
        for unknown, means in self._ramp_means(known, completion):
            ramps[unknown] = means.mean(axis=2) - centres[unknown]
        if not len(rules):
            return
        parts, part_of = self.catalogue.distinct_parts(~known)
        table = np.empty((len(parts), out.shape[1]), dtype=out.dtype)
        for block, chances in completion.chances(self.catalogue, parts):
            table[block] = chances[:, :, 0] if chances.shape[2] == 1 else chances.mean(axis=2)
        table.take(part_of, axis=0, out=rules, mode="clip")
        rules *= self._fired(known, rows)
