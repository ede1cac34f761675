"""Which rows are held out: folds, a share, or a scikit-learn splitter's choice."""

import warnings
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from pyrulefit._data.arrays import Floats, Ints
from pyrulefit._data.errors import InputError, either, parameter, text_of
from pyrulefit._data.messages import count
from pyrulefit._families.family import Family, Feature
from pyrulefit._validation.rows import Rows

LEAST_TEST_ROWS = 10
_LEAST_OF_A_CLASS, _LEAST_OF_ONE_AMONG_SEVERAL = 5, 2
_MOST_ROWS_FOR_FOLDS = 10_000
_AUTO_FOLDS, _AUTO_SHARE = 5, 0.2
_GO_WITHOUT = either("go without validation.", "go without, by " + parameter("no_validation") + ".")

Splits = list[tuple[Ints, Ints]]


def settle(validation: Any, rows: Rows) -> Any:
    """``validation`` with "auto" settled: a number of folds, a held-out share or a splitter.

    A large study holds out a fifth, which takes one fit. Its size is counted in clusters, if any.
    """
    if isinstance(validation, str):
        if validation == "auto":
            n_units = rows.study.n_blocks or len(rows)
            return _AUTO_FOLDS if n_units <= _MOST_ROWS_FOR_FOLDS else _AUTO_SHARE
    elif hasattr(validation, "split"):
        return validation
    elif isinstance(validation, Integral) and 2 <= int(validation) <= len(rows):
        return int(validation)
    elif isinstance(validation, Real) and 0 < float(validation) < 1:
        return float(validation)
    raise InputError(
        parameter("validation")
        + f' must be "auto", a number of folds from 2 to {len(rows):,}, a share of the rows '
        f"between 0 and 1, a splitter or a pair (X_test, y_test), not {validation!r:.60}."
    )


def splits(rows: Rows, design: Any, family: Family, seed: int) -> Splits:
    """The training and test rows of each split. No cluster is on both sides of one."""
    y = family.code(rows.y)
    if isinstance(design, float):
        _require_test_rows(design * len(rows))
        balanced = _balanced(family, y, 2)
        pairs = [rows.study.holdout(len(rows), design, seed, balanced)]
    elif isinstance(design, int):
        _require_test_rows(len(rows))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            pairs = rows.study.folds(len(rows), design, seed, _balanced(family, y, design))
    else:
        pairs = _by_splitter(design, rows, family, y)
    tested = np.unique(np.concatenate([test for _, test in pairs] or [np.zeros(0, dtype=int)]))
    _require_test_rows(len(tested))
    if rows.study.take(tested).n_clusters == 1:
        problem = "Only one cluster is held out, so the uncertainty of its scores is unknown."
        raise InputError(problem, "Use cross-validation.")
    return pairs


def describe(design: Any, pairs: Splits, rows: Rows, family: Family) -> str:
    study, size = rows.study, size_of(rows)
    clusters = 0 if study.clusters_are_people else study.n_clusters
    noun = "matched sets" if family.supports(Feature.MATCHED_SETS) else "clusters"
    whole = f", with each of the {clusters:,} {noun} kept whole" if clusters else ""
    if isinstance(design, int):
        return f"{len(pairs)}-fold cross-validation of {size}{whole}"
    if isinstance(design, float):
        n_held = study.take(pairs[0][1]).n_people or len(pairs[0][1])
        return f"a held-out sample of {n_held:,} of the {size}{whole}"
    return f"{count(len(pairs), 'split')} of {size} by {type(design).__name__}{whole}"


def size_of(rows: Rows) -> str:
    """The number of rows in words, or that of people if they had several."""
    if rows.study.people is None and not rows.n_merged:
        return count(len(rows), "row")
    return f"{rows.study.n_people or len(rows):,} people"


def _require_test_rows(n_tested: float) -> None:
    if n_tested < LEAST_TEST_ROWS:
        raise InputError(
            f"Validation needs at least {LEAST_TEST_ROWS} rows to test on, but would have "
            f"{n_tested:.0f}.",
            "Test on more rows, or " + _GO_WITHOUT,
        )


def _balanced(family: Family, y: Floats, n_folds: int) -> Ints | None:
    """The classes that folds spread evenly, having checked that there are enough of each."""
    if (strata := family.split_strata(y)) is None:
        return None
    sizes = {label: int(members.sum()) for label, members in family.rows_by_class(y).items()}
    if (
        len(sizes) > 2
        and sizes[rarest := min(sizes, key=sizes.__getitem__)] < _LEAST_OF_ONE_AMONG_SEVERAL
    ):
        raise InputError(
            f"The class {rarest!r} has one row, which no fit to the other rows can predict.",
            "Merge it with another class, or " + _GO_WITHOUT,
        )
    least, n_rarer = max(_LEAST_OF_A_CLASS, n_folds), int(family.n_informative(y))
    if len(sizes) <= 2 and n_rarer < least:
        scarce = f"The outcome has {count(n_rarer, 'event')}"
        if sizes:
            scarce = f"The rarer class of the outcome has {count(n_rarer, 'row')}"
        raise InputError(
            f"{scarce}, and this validation needs {least}.", "Use fewer folds, or " + _GO_WITHOUT
        )
    counts = np.bincount(strata)
    # Numbered by first appearance, so that the choice of the event changes no split.
    return pd.factorize(np.where(counts[strata] > 1, strata, counts.argmax()))[0]


def _by_splitter(splitter: Any, rows: Rows, family: Family, y: Floats) -> Splits:
    """A splitter's splits of the usable rows.

    It is handed all the rows that were given, since a PredefinedSplit refers to those.
    """
    kept = np.ones(len(rows), dtype=bool) if rows.kept is None else rows.kept
    usable = (kept.cumsum() - 1).clip(0)
    labels, study = family.split_strata(y), rows.study
    units = study.people if study.units is None else study.units
    groups = {} if units is None else {"groups": units[usable]}
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            given = splitter.split(
                usable[:, None], (y if labels is None else labels)[usable], **groups
            )
            pairs = [
                (usable[train][kept[train]], usable[test][kept[test]]) for train, test in given
            ]
    except (ValueError, IndexError) as error:
        problem = f"{type(splitter).__name__} cannot split these rows. " + text_of(error)
        cure = "" if groups else "If it needs groups, give them as " + parameter("clusters") + "."
        raise InputError(problem, cure) from error
    clusters = np.arange(len(rows)) if study.blocks is None else study.blocks
    if any(np.isin(clusters[test], clusters[train]).any() for train, test in pairs):
        unit = "cluster" if study.is_clustered else "person" if study.n_people else "row"
        raise InputError(
            f"{type(splitter).__name__} puts the same {unit} among both the training and the test "
            "rows, which would flatter the model.",
            "Use a number of folds, or a splitter that keeps groups whole, such as GroupKFold.",
        )
    return [pair for pair in pairs if len(pair[1])]
