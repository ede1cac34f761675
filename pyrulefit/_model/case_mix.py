"""The case mix of the training rows: the means, SDs and shares that a model stores."""

from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._study.people import people_at_entry
from pyrulefit._study.sample import Sample
from pyrulefit._study.study import Study

FIELDS = ["variable", "level", "mean", "sd", "missing"]


def case_mix_of(sample: Sample, outcome: str) -> list[list[Any]]:
    """The ``FIELDS`` of each number and each level, among the predictors and then the outcome.

    ``sample`` has its gaps. A level's mean is its share. Each person counts once, as at entry.
    """
    people = people_at_entry(sample)
    columns: dict[Any, Any] = dict(people.schema.decode(people.x).items())
    for name, values in people.family.words.described(people.y, outcome).items():
        columns.setdefault(name, pd.Series(values))
    return [
        record
        for name, values in columns.items()
        for record in _records(name, values, people.study)
    ]


def _records(name: str, values: pd.Series, study: Study) -> list[list[Any]]:
    is_known = values.notna().to_numpy()
    if not is_known.any():
        return [[name, "", None, None, 1.0]]
    known, missing = study.take(is_known), float(study.mean(1.0 * ~is_known))
    if not isinstance(values.dtype, pd.CategoricalDtype):
        numbers = values.to_numpy(dtype=float)[is_known]
        return [[name, "", float(known.mean(numbers)), float(known.sd(numbers)), missing]]
    levels = values.cat.categories
    masses = np.bincount(values.cat.codes.to_numpy()[is_known], known.weights, len(levels))
    return [
        [name, level, share, (share * (1 - share)) ** 0.5, missing]
        for level, share in zip(levels, (masses / masses.sum()).tolist(), strict=True)
    ]
