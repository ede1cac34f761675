"""What the families with several classes have in common."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Ints, Mask
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._data.messages import listed
from pyrulefit._data.schema import level_label
from pyrulefit._families.family import Family, Target
from pyrulefit._families.labels import class_codes, label_position, outcome_classes
from pyrulefit._families.outcomes import Outcomes


class Classes(Family):
    """The coded outcome is the position in ``classes``, which keep a categorical's own order."""

    most_classes: ClassVar[int]

    @classmethod
    def of(cls, outcome: pd.Series, event: Any = None) -> Self:
        labels = outcome_classes(outcome)
        if len(labels) > cls.most_classes:
            raise InputError(
                f"The outcome {outcome.name!r} has {len(labels)} classes, and {cls.wording.outcome}"
                f" may have {cls.most_classes}.",
                "Merge the rare ones, or fit it as a number.",
            )
        if event is not None:
            raise InputError(
                parameter("event")
                + f" is for a yes/no outcome, and {outcome.name!r} has the classes "
                f"{listed(labels)}.",
                "Leave it out, or recode the outcome into two classes.",
            )
        if isinstance(outcome.dtype, pd.CategoricalDtype):
            return cls(tuple(outcome.cat.remove_unused_categories().cat.categories.tolist()))
        return cls(tuple(labels.tolist()))

    def code(self, outcome: pd.Series) -> Floats:
        return class_codes(outcome, self.classes)

    def shares(self, sample: Outcomes) -> Floats:
        totals = np.bincount(sample.y.astype(int), sample.weights, len(self.classes))
        return totals / totals.sum()

    def class_of(self, target: Target) -> int:
        return label_position(target.output, self.classes, "class")

    def for_glmnet(self, sample: Outcomes) -> list[dict[str, Any]]:
        return [{"family": self.glmnet, "y": sample.y, "kind": sample.y + 1, "least": 2}]

    def n_informative(self, y: Floats) -> float:
        return (len(y) - np.bincount(y.astype(int)).max()) / self.n_outputs

    def split_strata(self, y: Floats) -> Ints:
        return y.astype(int)

    def rows_by_class(self, y: Floats) -> dict[str, Mask]:
        return {level_label(label): y == code for code, label in enumerate(self.classes)}
