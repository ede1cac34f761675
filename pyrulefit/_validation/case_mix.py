"""How some new rows differ from the rows that a model was fitted on."""

import numpy as np
import pandas as pd

from pyrulefit._model.case_mix import FIELDS, case_mix_of
from pyrulefit._model.fitted import Fitted
from pyrulefit._study.people import people_at_entry
from pyrulefit._study.sample import Sample


def case_mix_table(fitted: Fitted, sample: Sample) -> pd.DataFrame:
    """``Comparison.case_mix``, for coded rows that have their gaps."""
    record = fitted.record
    training, new = (
        pd.DataFrame(records, columns=FIELDS).set_index(FIELDS[:2]).astype(float)
        for records in (record.case_mix, case_mix_of(sample, record.outcome))
    )
    training = training.reindex(new.index)
    table = training.add_prefix("training_").join(new.add_prefix("new_"))
    pooled = np.sqrt((training["sd"] ** 2 + new["sd"] ** 2) / 2)
    difference = new["mean"] - training["mean"]
    table["standardised_difference"] = (difference / pooled).mask(difference == 0, 0.0)
    people, outside = people_at_entry(sample), {}
    for name, (low, high) in record.ranges.items():
        values = people.x[:, people.schema.names.index(name)]
        outside[name] = people.mean(((values < low) | (values > high)).astype(float))
    table["outside_range"] = table.index.get_level_values("variable").map(outside).astype(float)
    return table
