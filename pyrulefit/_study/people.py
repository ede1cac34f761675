"""The study of a survival outcome that has several rows for each person."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.errors import InputError, either, parameter
from pyrulefit._data.messages import count
from pyrulefit._data.schema import level_label
from pyrulefit._families.survival.follow_up import FollowUp
from pyrulefit._families.survival.histories import Histories, until_next_event
from pyrulefit._families.survival.outcome import censoring_label, column_name, exit_and_entry
from pyrulefit._study.arguments import study_of
from pyrulefit._study.sample import Sample
from pyrulefit._study.study import Study

# So many people do not all have an event at the end of every interval, while others have none.
_LEAST_WITH_COPIED_STATUS = 5


@dataclass(frozen=True)
class Intervals:
    """The ``rows`` of a table that have an outcome, as intervals of their people's follow-up."""

    outcome: pd.DataFrame
    rows: Ints
    people: Ints
    entry: Floats
    time: Floats
    has_event: Mask
    histories: Histories

    @classmethod
    def of(cls, outcome: pd.DataFrame, is_known: Mask, event: Any) -> "Intervals":
        """The checked intervals. ``event`` is the model's, which may tell what means censored."""
        known = outcome[is_known]
        people, (time, entry) = pd.factorize(known["id"])[0], exit_and_entry(known)
        has_event = ~known["event"].isin([censoring_label(known, event)]).to_numpy()
        histories = Histories.of(people, entry, time)
        found = cls(outcome, np.flatnonzero(is_known), people, entry, time, has_event, histories)
        found._refuse_overlaps()
        found._refuse_copied_status()
        return found

    def merged(self, frame: pd.DataFrame, values: Mapping[str, Any]) -> tuple[pd.DataFrame, Mask]:
        """The outcome with runs of equal rows joined, and the rows that an earlier one took in.

        A person's adjacent rows are joined if no event parts them and they are equal in every
        predictor and study argument. So how follow-up was cut into rows changes no result.
        """
        _, earlier, later = self.histories
        is_joined = ~self.has_event[earlier] & (self.time[earlier] == self.entry[later])
        columns = [column for _, column in frame.items()]
        columns += [pd.Series(np.ravel(np.asarray(given))) for given in values.values()]
        columns += [self.outcome["strata"]] if "strata" in self.outcome else []
        for column in columns:
            codes = pd.factorize(column)[0][self.rows]
            is_joined &= codes[earlier] == codes[later]
        last, is_merged = np.arange(len(frame)), np.zeros(len(frame), dtype=bool)
        last[self.rows] = self.rows[self.histories.last_rows(is_joined)]
        is_merged[self.rows[later[is_joined]]] = True
        ends = {name: self.outcome[name].array.take(last) for name in ("time", "event")}
        return self.outcome.assign(**ends), is_merged

    def study(self, is_usable: Mask, values: Mapping[str, Any]) -> tuple[Study, Mask]:
        """``study_of``, with people as the sampling units where there are no larger clusters.

        Up to a first event, a person's scores in different intervals are uncorrelated, so the
        partial likelihood's own variance holds and needs no clusters.
        """
        study, kept = study_of(is_usable, **values)
        own = kept[self.rows]
        people = pd.factorize(self.people[own])[0]
        histories = Histories.of(people, self.entry[own], self.time[own])
        has_recurrences = bool(
            np.any(self.has_event[self.histories.earlier] & own[self.histories.later])
        )
        units = np.asarray(study.units)
        if study.is_stratified:
            self._require_constant("strata", np.asarray(study.unit_strata)[units], kept, histories)
        if "clusters" in values:
            self._require_constant("clusters", units, kept, histories)
        if "clusters" not in values or len(np.unique(units)) == people.max() + 1:
            clusters = self.outcome["id"] if has_recurrences or study.is_survey else None
            study, kept = study_of(is_usable, **{**values, "clusters": clusters})
        if len(histories.later):
            study = replace(
                study, people=people, is_entry=histories.is_first, has_recurrences=has_recurrences
            )
        return study, kept

    def _person(self, row: int) -> str:
        """The person of one of the table's rows, in words."""
        label = level_label(self.outcome["id"].iloc[row])
        return f"the person with {column_name(self.outcome, 'id')!r} = {label}"

    def _refuse_overlaps(self) -> None:
        _, earlier, later = self.histories
        if not (overlaps := self.entry[later] < self.time[earlier]).any():
            return
        first, second = earlier[overlaps][0], later[overlaps][0]
        entry, person = either("Surv(entry=)", parameter("entry")), self._person(self.rows[first])
        if "entry" not in self.outcome:
            raise InputError(
                f"There are several rows for {person}, and without entry times they overlap.",
                "Give the start of each row's interval as " + entry + ". If each row has a clock "
                "of its own, as two eyes do, give the people in " + parameter("clusters") + ".",
            )
        spans = " and ".join(f"({self.entry[k]:g}, {self.time[k]:g}]" for k in (first, second))
        n_people = len(np.unique(self.people[later[overlaps]]))
        cure = "A person is at risk in one row at a time. Correct the times, or drop any copies."
        if (self.time[earlier] == self.time[later]).all():
            cure = (
                "Each visit's row seems to end with the person's whole follow-up. End it at the "
                "next visit instead, and code all but the last row as censored."
            )
        raise InputError(
            f"The intervals {spans} of {person} overlap, in rows {self.rows[first] + 1:,} and "
            f"{self.rows[second] + 1:,} (from 1). In all, {count(n_people, 'id')} "
            f"{'have' if n_people > 1 else 'has'} such rows.",
            cure,
        )

    def _refuse_copied_status(self) -> None:
        _, earlier, later = self.histories
        has_event = self.has_event[earlier]
        n_people = len(np.unique(self.people[earlier[has_event]]))
        is_copied = (has_event == self.has_event[later]).all() and not has_event.all()
        if is_copied and n_people >= _LEAST_WITH_COPIED_STATUS:
            raise InputError(
                f"{column_name(self.outcome, 'event')!r} marks an event in all of a person's rows "
                f"or in none, so {n_people:,} people would have one at the end of every interval.",
                "A row's status says what happened at its own end. If a person has one event, "
                "code all the earlier rows as censored.",
            )

    def _require_constant(self, name: str, groups: Ints, kept: Mask, histories: Histories) -> None:
        if (differs := groups[histories.earlier] != groups[histories.later]).any():
            person = self._person(np.flatnonzero(kept)[histories.later[differs][0]])
            raise InputError(
                parameter(name) + f" differs between the rows of {person}.",
                "Give each person one value, such as that at entry.",
            )


def outcomes_of_people(y: Floats, study: Study) -> Floats:
    """A coded outcome with a row for each person, from entry to the first event or last exit."""
    if study.people is None:
        return y
    whole = until_next_event(FollowUp.of(y), study.people, across_gaps=True)
    return whole.coded()[study.is_entry]


def people_at_entry(sample: Sample) -> Sample:
    """The sample with a row for each person: the predictors at entry, and the whole follow-up."""
    if sample.study.people is None:
        return sample
    people = sample.take(sample.study.entry_rows(len(sample)))
    return replace(people, y=outcomes_of_people(sample.y, sample.study))
