"""Whether some rows are those that a model was fitted on."""

import numpy as np

from pyrulefit._data.arrays import Floats
from pyrulefit._data.errors import InputError, parameter
from pyrulefit._model.fitted import Fitted
from pyrulefit._study.digests import training_digests
from pyrulefit._study.study import Study
from pyrulefit._terms.background import Background

_WITH_THE_OUTCOME = ["y", "id", "strata", "clusters", "offset"]


def differing_arguments(fitted: Fitted, x: Floats, y: Floats | None, study: Study) -> list[str]:
    """The arguments of ``fit`` in which these coded rows differ from the training rows.

    ``x`` has its gaps, and the rows may be in any order. Without ``y``, only the predictors and
    the weights are compared, and the training rows are each person's at entry.
    """
    record = fitted.record
    compared = ["X", "sample_weight"] + ([] if y is None else _WITH_THE_OUTCOME)
    given = training_digests(x, y, study)
    if record.digests:
        suffix = " at entry" if y is None and "id" in record.digests else ""
        return [name for name in compared if given.get(name) != record.digests.get(name + suffix)]
    # A model that was saved without digests knows its terms' means, and which arguments it had.
    differing = [name for name, was_used in _used(fitted).items() if was_used != (name in given)]
    if "sample_weight" not in differing and not _has_training_means(fitted, x, study):
        differing.insert(0, "X")
    return [name for name in differing if name in compared]


def require_training_rows(fitted: Fitted, x: Floats, y: Floats, study: Study, cure: str) -> None:
    """Raise unless these are the training rows, with the fit's outcome and study."""
    if fitted.record.recalibration is not None:
        raise InputError(
            "The model was recalibrated, so it no longer describes its training rows.",
            "Use the model from before the recalibration, or validate this one on new rows.",
        )
    if not (differing := differing_arguments(fitted, x, y, study)):
        return
    used, given = _used(fitted), training_digests(x, y, study)
    for name in differing:
        if name in used and used[name] != (name in given):
            how = "with" if used[name] else "without"
            raise InputError(f"The model was fitted {how} " + parameter(name) + ".", cure)
    if "X" in differing:
        n_rows = fitted.record.n_rows
        problem = f"These {len(x):,} rows are not the {n_rows:,} that the model was fitted on."
        raise InputError(problem, cure)
    what = "the outcome" if "y" in differing else parameter(differing[0])
    raise InputError(
        "These are the model's training rows, but " + what + " has other values than in the fit, "
        "or has them in another order.",
        cure,
    )


def _used(fitted: Fitted) -> dict[str, bool]:
    study = fitted.record.study
    return {
        "sample_weight": study.is_weighted,
        "strata": study.n_strata > 0,
        "clusters": study.n_clusters > 0,
        "offset": study.has_offset,
        "id": "id" in fitted.record.digests,
    }


def _has_training_means(fitted: Fitted, x: Floats, study: Study) -> bool:
    ensemble = fitted.ensemble
    if len(x) != fitted.record.n_rows:
        return False
    filled = np.asfortranarray(x if ensemble.filler is None else ensemble.filler.fill(x))
    means = Background.of(ensemble.terms, filled, study.weights).means
    return bool(np.allclose(means, ensemble.background.means))
