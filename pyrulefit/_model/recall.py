"""The study of a table that a fitted model is handed: as given, as named, or as remembered."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.errors import InputError, either, parameter
from pyrulefit._model.ensemble import Rows
from pyrulefit._model.fitted import Fitted
from pyrulefit._model.people import entry_rows_by_id, require_a_row_for_each
from pyrulefit._model.provenance import differing_arguments
from pyrulefit._study.arguments import (
    column_of,
    offsets_of,
    row_times,
    row_weights,
    values_of,
    without_equal,
)
from pyrulefit._study.digests import table_digest, unordered_digest
from pyrulefit._study.offsets import require_rates
from pyrulefit._study.study import Study
from pyrulefit._study.training_data import Selection, TrainingData, select_rows

_OFFSETS = ("offset", "person_time")
_WITHOUT_COLUMN = {
    "sample_weight": "To count all rows alike, fill it with 1.",
    "person_time": "For the rate in one unit of time, fill it with 1.",
    "offset": "For no offset, fill it with 0.",
}


class KeptValues(NamedTuple):
    """The study arguments that ``fit`` was given as values, and the digest of their table.

    With several rows for each person, ``fitted_rows`` has the positions that were fitted and
    ``entry_rows`` each person's earliest. All are participants' data, so they are never saved or
    pickled.
    """

    digest: str
    values: dict[str, np.ndarray]
    fitted_rows: Ints | None = None
    entry_rows: Ints | None = None

    @classmethod
    def of(cls, data: TrainingData, X: Any, given: Mapping[str, Any]) -> "KeptValues | None":
        values = {
            name: np.array(value).ravel()
            for name, value in given.items()
            if not (value is None or isinstance(value, str))
        }
        if "sample_weight" in values:
            # Only a row that was not fitted can lack its weight.
            weights = pd.to_numeric(pd.Series(values["sample_weight"]), errors="coerce")
            values["sample_weight"] = weights.to_numpy(float, na_value=0)
        rows: tuple[Ints, ...] = ()
        if data.has_intervals:
            rows = data.positions, data.positions[data.study.entry_rows(len(data.x))]
        return (
            cls(table_digest(data.schema.encode_leniently(X)), values, *rows)
            if values or rows
            else None
        )


def table_digests(data: TrainingData, X: Any) -> dict[str, str]:
    """The digest by which a loaded model knows its table of intervals, if it had one."""
    return (
        {"table": unordered_digest(data.schema.encode_leniently(X))} if data.has_intervals else {}
    )


@dataclass(frozen=True)
class Recall:
    """A model's knowledge of its study.

    Each study argument is what the caller gives, or else the column that the fit named, or else
    the fit's own values if ``X`` is the training table.
    """

    fitted: Fitted
    kept: KeptValues | None = None

    def arguments(
        self, X: Any, given: Mapping[str, Any], optional: Collection[str] = ()
    ) -> dict[str, Any]:
        """The known values of the arguments in ``given``. ``optional`` columns may be absent."""
        found, columns = values_of(X, given), self.fitted.record.study.columns
        if "person_time" in found:
            require_rates(self.fitted.family)
        settled = {*found, *(_OFFSETS if found.keys() & _OFFSETS else ())}
        wanted = [name for name in given if name not in settled]
        for name in wanted:
            if name in columns and (column := column_of(X, columns[name])) is not None:
                found[name] = column
            elif name in columns and name not in optional:
                raise InputError(
                    f"These rows lack the column {columns[name]!r}, which the model was fitted "
                    "with as " + parameter(name) + ".",
                    f"Add it. {_WITHOUT_COLUMN.get(name, '')}".strip(),
                )
        known = set() if self.kept is None else self.kept.values.keys() & wanted
        if known and (kept := self._kept_for(X)) is not None:
            found |= {name: kept.values[name] for name in known}
        return found

    def offsets(self, X: Any, usable: Mask, offset: Any) -> Floats:
        """The offsets of a prediction: as given or named, and otherwise 0."""
        found = Recall(self.fitted).arguments(X, {"offset": offset, "person_time": None})
        offsets = offsets_of(usable, **found)
        return np.zeros(usable.sum()) if offsets is None else offsets[usable]

    def weighted_rows(
        self, X: Any, given: Any, name: str = "sample_weight"
    ) -> tuple[Rows, Floats | None]:
        """The coded rows, and the usable ones' weights in a mean, or None if they are equal.

        ``name`` is the caller's parameter for the weights. Of a person's several rows, only the
        earliest has a weight.
        """
        rows, weights = self._sampled_rows(X, given, name)
        if (people := self.fitted.record.people) is None:
            return rows, weights
        masses = np.ones(len(rows.x)) if weights is None else weights
        if (kept := self._kept_for(X)) is not None:
            is_entry = _marked(kept.entry_rows, rows)
        elif (found := entry_rows_by_id(people, X, rows.usable)) is not None:
            is_entry = found[rows.usable]
        else:
            schema, chosen = self.fitted.ensemble.schema, None if given is None else masses
            table = schema.encode_leniently(X)
            require_a_row_for_each(self.fitted.record, schema.names, table, rows.usable, chosen)
            return rows, weights
        if not (masses := masses * is_entry).any():
            raise InputError(
                "The weight of every person's earliest row is zero.",
                "For a mean at a later time, pass only the rows that cover that time.",
            )
        return rows, without_equal(masses)

    def weighted_intervals(self, X: Any, given: Any) -> tuple[Rows, Floats | None]:
        """``weighted_rows`` with a weight for later rows too, unless the fit merged them."""
        rows, weights = self._sampled_rows(X, given, "sample_weight")
        if self.fitted.record.people is None or (kept := self._kept_for(X)) is None:
            return rows, weights
        return rows, np.where(
            _marked(kept.fitted_rows, rows), 1.0 if weights is None else weights, 0.0
        )

    def _kept_for(self, X: Any) -> KeptValues | None:
        """The kept values, if ``X`` is the training table."""
        kept, schema = self.kept, self.fitted.ensemble.schema
        return (
            kept
            if kept is not None and table_digest(schema.encode_leniently(X)) == kept.digest
            else None
        )

    def _sampled_rows(self, X: Any, given: Any, name: str) -> tuple[Rows, Floats | None]:
        if given is None:
            values = self.arguments(X, {"sample_weight": None}).get("sample_weight")
        else:
            values = values_of(X, {name: given})[name]
        ensemble = self.fitted.ensemble
        if values is None:
            rows = ensemble.rows(X)
            self._require_no_weights(rows.given[rows.usable], name)
            return rows, None
        frame = ensemble.schema.align(X)
        is_dropped = frame.isna().any(axis=1).to_numpy() & (ensemble.missing == "drop")
        weights = row_weights(name, values, ~is_dropped)
        rows = self._rows(frame, (weights == 0) & ~is_dropped)
        return rows, without_equal(weights[rows.usable])

    def person_time(self, X: Any, usable: Mask, given: Any) -> Floats | None:
        """The usable rows' times at risk, by which a model's rates are averaged, if it has any."""
        if given is None and not self.fitted.has_rates:
            return None
        found = self.arguments(X, {"offset": None, "person_time": given})
        if not found:
            raise InputError(
                "Rates are averaged by person-time, and that of these rows is not known.",
                "Give it as " + parameter("person_time") + ", or give equal times to count all "
                "rows alike.",
            )
        return row_times(usable, **found)

    def selection(
        self, X: Any, y: Any, given: Mapping[str, Any], optional: Collection[str] = ()
    ) -> Selection:
        """The usable rows with their outcome and study, which must be as complete as the fit's."""
        ensemble, study = self.fitted.ensemble, self.fitted.record.study
        frame, found = ensemble.schema.align(X), self.arguments(X, given, optional)
        # ``score`` gives no clusters, and its concordance does not need the people's ids.
        event, has_units = self.fitted.family.event, "clusters" in given
        selection = select_rows(frame, y, ensemble.missing, found, event, needs_people=has_units)
        needed = given.keys() - found.keys() - set(optional)
        if "sample_weight" in needed:
            self._require_no_weights(
                ensemble.schema.encode_leniently(frame[selection.kept]), "sample_weight"
            )
        offset = "person_time" if study.has_person_time else "offset"
        for name, noun, is_lacking in (
            ("clusters", "clusters", study.n_clusters > 0),
            (offset, "an offset", study.has_offset and selection.study.offset is None),
        ):
            if is_lacking and name in needed:
                problem = f"The model was fitted with {noun}, and these rows have none."
                raise InputError(problem, "Give " + parameter(name) + " here too.")
        return selection

    def _require_no_weights(self, x: Floats, name: str) -> None:
        """Raise unless an unweighted mean over these rows is one over the model's population."""
        study = self.fitted.record.study
        if study.is_weighted or (
            study.is_subpopulation and differing_arguments(self.fitted, x, None, Study())
        ):
            by_name = " If fit is given the name of their column, the model reads it itself."
            raise InputError(
                "The model was fitted with weights, and these rows have none.",
                "Give them as "
                + parameter(name)
                + ", or give equal weights to count all rows alike."
                + either(by_name, ""),
            )

    def _rows(self, frame: pd.DataFrame, is_outside: Mask) -> Rows:
        """The coded rows. One with the weight 0 is unusable if it has a level of its own."""
        ensemble = self.fitted.ensemble
        if not is_outside.any():
            return ensemble.rows(frame)
        given = ensemble.schema.encode_leniently(frame)
        is_uncoded = np.isnan(given) & (frame.notna().to_numpy() | (ensemble.missing == "raise"))
        usable = ~(is_outside & is_uncoded.any(axis=1))
        rows = ensemble.rows(frame[usable])
        usable[usable.copy()] = rows.usable
        return Rows(rows.x, given, frame.index, usable)


def _marked(positions: Any, rows: Rows) -> Mask:
    """Which of the usable rows are at these positions of their table."""
    return np.isin(np.flatnonzero(rows.usable), positions)
