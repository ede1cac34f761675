"""The game of a sum of terms, played term by term instead of through predictions.

A term's expectation is the product of its factors on known predictors, times the mean product of
the others. Many terms share that unknown part, so each distinct part is asked for once.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._shapley.approaches.approach import Sampler
from pyrulefit._shapley.approaches.catalogue import (
    Catalogue,
    Evaluated,
    all_of,
    product_of,
    unpacked,
)
from pyrulefit._shapley.approaches.completions import Blocks, Completion
from pyrulefit._shapley.coalitions.game import Game
from pyrulefit._shapley.groups import Players
from pyrulefit._shapley.inputs import ShapleyInputs


class _Split(NamedTuple):
    """Some terms' known parts, of shape (terms, rows), and the means of their unknown parts."""

    coef: Floats
    of_known: np.ndarray
    part_of: Ints
    blocks: Blocks


class TermGame(Game):
    """``used_terms`` are the terms that count, ramps first: the rows of ``term_means``."""

    def __init__(self, inputs: ShapleyInputs, players: Players, sampler: Sampler) -> None:
        super().__init__(inputs, players, sampler)
        assert inputs.term_sum is not None
        terms, coef = inputs.term_sum.terms, inputs.term_sum.coef
        has_draws = inputs.ensemble is not None and inputs.ensemble.n_draws > 0
        used = np.flatnonzero((coef != 0) | has_draws).tolist()
        ramps = [k for k in used if terms[k].is_ramp]
        rules = [k for k in used if terms[k].is_indicator]
        products = [k for k in used if not (terms[k].is_ramp or terms[k].is_indicator)]
        self.used_terms = np.array(ramps + rules + products, dtype=int)
        self._ramp_coef, self._joint_coef = coef[ramps], (coef[rules], coef[products])
        self._intercept = inputs.term_sum.intercept
        self.catalogue = Catalogue(
            [terms[k].ramp for k in ramps],
            [terms[k].factors for k in rules],
            [terms[k].factors for k in products],
            inputs.background,
        )
        self.cells_per_row = len(self.used_terms)
        self._latest: tuple[slice, Evaluated] | None = None

    def _evaluated(self, rows: slice) -> Evaluated:
        if self._latest is None or self._latest[0] != rows:
            self._latest = rows, self.catalogue.evaluate(self.inputs.x[rows])
        return self._latest[1]

    def _split(self, known: Mask, rows: slice, completion: Completion) -> Iterator[_Split]:
        """The rules and then the products, if there are any."""
        catalogue, evaluated = self.catalogue, self._evaluated(rows)
        rule_coef, product_coef = self._joint_coef
        if len(rule_coef):
            bits = all_of(evaluated.bits, catalogue.rules.restricted(known))
            parts, part_of = catalogue.rules.distinct_parts(~known)
            chances = completion.chances(catalogue, parts)
            yield _Split(rule_coef, unpacked(bits, evaluated.n_rows), part_of, chances)
        if len(product_coef):
            values = product_of(evaluated.factors, catalogue.products.restricted(known))
            parts, part_of = catalogue.products.distinct_parts(~known)
            yield _Split(product_coef, values, part_of, completion.product_means(catalogue, parts))

    def _ramp_means(self, known: Mask, completion: Completion) -> Iterator[tuple[Ints, Floats]]:
        if (unknown := np.flatnonzero(~known[self.catalogue.ramp_columns])).size:
            yield unknown, completion.ramp_means(self.catalogue, unknown)

    def _worth(self, known: Mask, rows: slice, completion: Completion) -> Floats:
        known_coef = self._ramp_coef * known[self.catalogue.ramp_columns]
        worth = (self._intercept + known_coef @ self._evaluated(rows).ramps)[:, None]
        for ramps, means in self._ramp_means(known, completion):
            worth = worth + np.tensordot(self._ramp_coef[ramps], means, 1)
        for coef, of_known, part_of, blocks in self._split(known, rows, completion):
            by_part = sparse.csc_array((coef, part_of, np.arange(len(part_of) + 1)))
            stakes = by_part @ of_known.astype(float)
            for block, means in blocks:
                worth = worth + np.einsum("pr,prb->rb", stakes[block], means)
        return worth

    def term_means(self, known: Mask, rows: slice, completion: Completion, out: Floats) -> None:
        """Write each term's expectation as (terms, rows), with ramps shifted to save digits."""
        ramps, rest = np.split(out, [len(self._ramp_coef)])
        centres = self.catalogue.background.ramps[:, :1]
        ramps[:] = self._evaluated(rows).ramps - centres
        for unknown, means in self._ramp_means(known, completion):
            ramps[unknown] = means.mean(axis=2) - centres[unknown]
        for coef, of_known, part_of, blocks in self._split(known, rows, completion):
            own, rest = np.split(rest, [len(coef)])
            table = np.empty((part_of.max() + 1, out.shape[1]), dtype=out.dtype)
            for block, means in blocks:
                table[block] = means[:, :, 0] if means.shape[2] == 1 else means.mean(axis=2)
            table.take(part_of, axis=0, out=own, mode="clip")
            own *= of_known
