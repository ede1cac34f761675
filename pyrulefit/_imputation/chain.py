"""Multiple imputation by chained equations."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from threading import Lock
from typing import Any

import numpy as np

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._imputation.column_model import ColumnModel
from pyrulefit._imputation.gaps import Gaps
from pyrulefit._imputation.outcome_model import Context, OutcomeModel
from pyrulefit._imputation.randomness import Stratified
from pyrulefit._imputation.table import Table
from pyrulefit._study.effects import Effects
from pyrulefit._study.sample import Sample, WorkingModel

# With a smaller share of gaps, a column's filled values hardly move the other regressions.
_MANY_GAPS = 0.15
_LEAST_SHARE_FOR_CURVES = 0.05


def imputations_of(sample: Sample, named: Sequence[int], seed: int, size: int) -> Sequence[Floats]:
    """So many completions of ``sample.x``, or none if it has no gaps.

    ``named`` has any exposure and then its modifiers. Their products are always kept.
    """
    return _Imputations(sample, named, seed, size) if np.isnan(sample.x).any() else ()


class _Imputations(Sequence[Floats]):
    """Only the gaps' values are stored. They are drawn when the first table is asked for."""

    def __init__(self, sample: Sample, named: Sequence[int], seed: int, size: int) -> None:
        self._sample = replace(sample, working=WorkingModel(), effects=Effects())
        self._named, self._seed, self._size = named, seed, size
        self._gaps = np.isnan(sample.x)
        self._values: list[Floats] = []
        self._lock = Lock()

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, number: Any) -> Any:
        x = self._sample.x.copy(order="F")
        x.T[self._gaps.T] = self._drawn()[number]
        return x

    def __getstate__(self) -> dict[str, Any]:
        """A copy for another process has the values, so that they are drawn only once."""
        return self.__dict__ | {"_values": self._drawn(), "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=Lock())

    def _drawn(self) -> list[Floats]:
        with self._lock:
            if not self._values:
                pilot = _Pilot(self._sample, self._named, self._seed)
                streams = (Stratified(self._seed, k, self._size) for k in range(self._size))
                self._values = list(map(pilot.imputation, streams))
        return self._values


class _Pilot:
    """A first chain, which specifies the regressions. Every imputation continues from its end."""

    def __init__(self, sample: Sample, named: Sequence[int], seed: int) -> None:
        table, random = Table.of(sample), Stratified(seed + 1, 0, 1)
        incomplete = np.flatnonzero(np.isnan(sample.x).any(axis=0)).tolist()
        columns = [Gaps(sample, table, column, seed) for column in incomplete]
        self._fixed = {gaps.column: gaps.filled(0) for gaps in columns}
        for gaps in columns:
            _write(table, gaps, gaps.known())
        columns = sorted((gaps for gaps in columns if gaps.needs_model), key=lambda g: g.share)
        self._table = table
        self._models: dict[int, ColumnModel] = {}
        self._n_heavy = sum(gaps.share > _MANY_GAPS for gaps in columns)
        curved = [gaps.column for gaps in columns if gaps.share >= _LEAST_SHARE_FOR_CURVES]
        # In the first round a column is imputed from those before it, as if the gaps were monotone.
        is_usable = ~np.isin(np.arange(len(table.codings)), [gaps.column for gaps in columns])

        def specify_and_draw(gaps: Gaps, context: Context) -> Ints:
            is_usable[gaps.column] = True
            model = ColumnModel(gaps, table, self._outcome, context, named, is_usable, random)
            self._models[gaps.column] = model
            return model.draw(table, context, random, refit=False)

        self._columns = columns
        for _ in range((3 if self._n_heavy else 2) if columns else 0):
            self._outcome = OutcomeModel.fit(sample, table, named, curved)
            self._round(table, specify_and_draw)

    def imputation(self, random: Stratified) -> Floats:
        """The values of all gaps, column after column."""
        table, values = self._table.copy(), dict(self._fixed)

        def draw(gaps: Gaps, context: Context) -> Ints:
            refit = self._n_heavy > 1 and gaps.share > _MANY_GAPS
            return self._models[gaps.column].draw(table, context, random, refit=refit)

        # With gaps in one column only, no round depends on the one before.
        for _ in range(min(len(self._columns), 2) + (self._n_heavy > 1)):
            values |= self._round(table, draw)
        return np.concatenate(list(values.values()))

    def _round(self, table: Table, draw: Callable[[Gaps, Context], Ints]) -> dict[int, Floats]:
        outcome, values = self._outcome, {}
        eta, context = outcome.linear_predictor(table), None
        for gaps in self._columns:
            regressors, slopes = outcome.on(gaps.places)
            part = slopes @ table.values(regressors).T
            if regressors or context is None:
                context = outcome.without(eta, part)
            values[gaps.column] = gaps.filled(draw(gaps, context))
            _write(table, gaps, values[gaps.column])
            if regressors:
                eta, context = eta - part + slopes @ table.values(regressors).T, None
        return values


def _write(table: Table, gaps: Gaps, values: Floats) -> None:
    table.coded[gaps.rows[:, None], gaps.places] = gaps.coding(values)
