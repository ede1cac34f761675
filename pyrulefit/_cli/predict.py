"""``pyrulefit predict``. Each function imports what is heavy itself, so that --help is quick."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import _options as options
from ._messages import say
from ._paths import check_output

if TYPE_CHECKING:
    import pandas as pd

    from pyrulefit._estimators.base import RuleFitModel
    from pyrulefit._families.family import Family, Target
    from pyrulefit._model.fitted import Fitted

    from ._new_rows import NewRows
    from ._tables import Flags


@click.command(cls=options.Command, short_help="Predict a file's rows with a saved model.")
@click.argument("model_file", metavar="MODEL", type=options.INPUT)
@click.argument("data", type=options.INPUT)
@options.output_option("The CSV file to write.")
@options.keep_option
@click.option(
    "--interval",
    type=click.Choice(["mean", "observation", "none"]),
    help="Bounds on the expected outcome, or on a new person's own. By default mean, or none "
    "after a lasso fit.",
)
@click.option(
    "--horizon",
    multiple=True,
    metavar="T,U",
    callback=options.times,
    help="For a survival model, the times by which risks are wanted. Without it you get hazard "
    "ratios.",
)
@click.option(
    "--event", metavar="VALUE", help="Only this class, or another competing cause than the fit's."
)
@click.option(
    "--person-time", metavar="COLUMN", help="Each row's time at risk, to turn rates into counts."
)
@options.level_option
@options.quiet_option
@options.cell_options
@options.layout_options
def predict(model_file: Path, data: Path, output: Path, **flags: Any) -> None:
    """Predict the rows of DATA with a MODEL that fit saved. This needs no R.

    The output has a line for each row, in order: its number, the columns that are not predictors,
    the prediction with its interval, and n_missing, the count of gaps in its predictors. The
    prediction is a mean, a rate, the probability of the event or of each class, or the risk by
    each --horizon. The missing codes of the fit apply to DATA too.

    \b
    Examples:
      pyrulefit predict chol.rulefit new.csv --keep id -o predictions.csv
      pyrulefit predict death.rulefit new.csv --horizon 1,5 -o risks.csv
    """
    check_output(output, (".csv",), [model_file, data, flags["catalog"]])
    from pyrulefit._data.files import write_csv
    from pyrulefit._data.messages import count
    from pyrulefit._estimators.base import fitted_of

    from ._new_rows import read_new_rows, tell_of_event
    from ._saved_model import open_model
    from ._tables import DataFile, beside

    model = open_model(model_file)
    _check_request(fitted_of(model), flags)
    tell_of_event(model, flags["event"])
    file = DataFile(data, flags)
    new = read_new_rows(model, file, file.roles(), flags)
    results = _predictions(model, new, flags)
    write_csv(beside(new.kept, results), output, index=False)
    say(f"Wrote {count(len(results), 'row')} to {output}.")


def _check_request(fitted: Fitted, flags: Flags) -> None:
    """Refuse what the model cannot give, before any rows are read."""
    from pyrulefit._families.family import Feature

    family, words = fitted.family, fitted.family.words
    if flags["horizon"]:
        family.require(Feature.TIME, "Leave out --horizon.")
    if flags["event"] is not None:
        family.require_mean("Leave out --event.")
    if flags["interval"] == "observation" and not family.supports(Feature.OBSERVATION_INTERVAL):
        raise click.UsageError(f"There is no --interval observation for {words.outcome}. Use mean.")
    if flags["person_time"] is not None and not fitted.has_rates:
        raise click.UsageError(
            "The model was not fitted with --person-time, so it has no rates. Leave that out."
        )
    if flags["person_time"] is None and fitted.has_rates:
        say("Rates are for one unit of person-time. --person-time gives each row's expected count.")
    elif flags["person_time"] is None and fitted.record.study.has_offset:
        say("The model was fitted with an offset, which is 0 in these predictions.")


def _predictions(model: RuleFitModel, new: NewRows, flags: Flags) -> pd.DataFrame:
    """An estimate and its bounds for each class or horizon, and each row's count of gaps."""
    import numpy as np
    import pandas as pd

    from pyrulefit._estimators.base import fitted_of
    from pyrulefit._families.family import Feature
    from pyrulefit._model.target import target_of

    fitted = fitted_of(model)
    family, rows = fitted.family, fitted.ensemble.rows(new.table)
    kind = flags["interval"] or ("mean" if fitted.ensemble.n_draws else "none")
    if family.supports(Feature.MATCHED_SETS):
        return _relative_odds(model, new, None if kind == "none" else flags["level"])
    offset = new.roles.offset(new.table, rows.usable)
    name = family.words.mean if offset is None else "expected"
    columns, targets = {}, dict(_targets(family, flags))
    for suffix, (output, time, *_) in targets.items():
        is_ratio = family.supports(Feature.TIME) and time is None
        if is_ratio:
            say("Hazard ratios are against the average training row. --horizon gives risks.")
            name = str(family.words.ratio_column)
            estimate = np.exp(fitted.linear_predictor(rows.x)[family.output_position(output)])
        else:
            target = target_of(fitted, new.table, output, time).take(rows.usable)
            offsets = None if offset is None else offset[rows.usable]
            estimate = fitted.mean(rows.with_gaps, target, offsets)
        columns[name + suffix] = rows.spread(estimate)
        if kind != "none":
            # Zeros keep the model from reading a column that it was fitted with.
            zeros = np.zeros(len(new.table))
            given = {"output": output, "time": time, "offset": zeros if offset is None else offset}
            options = {key: value for key, value in given.items() if value is not None}
            bounds = model.predict_interval(new.table, level=flags["level"], kind=kind, **options)
            columns |= {
                bound.name + suffix: np.exp(bound) if is_ratio else bound for bound in bounds
            }
    return pd.DataFrame(columns).assign(n_missing=pd.isna(rows.given).sum(axis=1))


def _relative_odds(model: RuleFitModel, new: NewRows, level: float | None) -> pd.DataFrame:
    """Each row's odds of being a case, against the average training row's."""
    import numpy as np
    import pandas as pd

    from pyrulefit._estimators.base import fitted_of
    from pyrulefit._model.quantiles import row_quantiles
    from pyrulefit._model.summary import tails

    say(
        "The model was fitted to matched sets, so it gives no risks. The relative odds are against "
        "the average training row, and compare only rows that are alike in what was matched on."
    )
    fitted = fitted_of(model)
    rows = fitted.ensemble.rows(new.table)
    logs = {"relative_odds": fitted.linear_predictor(rows.x)[0]}
    if level is not None:
        chunks = (eta[0] for _, eta in fitted.linear_predictor_draws(rows.with_gaps))
        logs["lower"], logs["upper"] = np.hstack([row_quantiles(c, tails(level)) for c in chunks])
    table = pd.DataFrame({name: rows.spread(np.exp(values)) for name, values in logs.items()})
    return table.assign(n_missing=pd.isna(rows.given).sum(axis=1))


def _targets(family: Family, flags: Flags) -> Iterator[tuple[str, Target]]:
    """The means to predict, each with the suffix of its columns. A single one has none."""
    from pyrulefit._data.schema import level_label
    from pyrulefit._families.family import Target
    from pyrulefit._validation.held_out import targets_of

    from ._outcome import class_named

    found: dict[Any, Target] = {target.output: target for target in targets_of(family, None)}
    if flags["event"] is not None:
        found = {None: Target(class_named(family, flags["event"]))}
    if flags["horizon"]:
        found = {time: found[None]._replace(time=time) for time in flags["horizon"]}
    for label, target in found.items():
        yield (f"_{level_label(label)}" if len(found) > 1 else ""), target
