"""The flags that several commands share. Nothing heavy is imported here."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, readable=False, path_type=Path)
SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
TIME = click.FloatRange(0, min_open=True)


def times(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[float]:
    """The times of a flag that may be repeated, or list them with commas."""
    texts = (text for listing in given for text in listing.split(","))
    return [TIME(text, option, context) for text in texts]


def _horizon(context: click.Context, option: click.Parameter, given: str | None) -> Any:
    """None, one time, or a list of several."""
    if given is None:
        return None
    found = times(context, option, (given,))
    return found if len(found) > 1 else found[0]


# They are spelt out because importing the families would slow --help. A test compares the two.
COUNT_FAMILIES = ("poisson", "negative_binomial")
FAMILY_NAMES = (
    *("gaussian", "lognormal", *COUNT_FAMILIES),
    *("binomial", "ordinal", "multinomial", "cox"),
)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


class Flag(click.Option):
    """An option that is listed under a heading of its own in the help."""

    def __init__(self, *args: Any, section: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.section = section


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "section", "Options"), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


def section(title: str, *flags: tuple[str, str, dict[str, Any]]) -> Decorator:
    """Each flag is its name, its help and click's other settings."""

    def decorate(command: Any) -> Any:
        for name, text, settings in reversed(flags):
            command = click.option(name, cls=Flag, section=title, help=text, **settings)(command)
        return command

    return decorate


COLUMN = {"metavar": "COLUMN"}
COLUMNS = {"multiple": True, "metavar": "A,B"}

layout_options = section(
    "Layout of the file",
    ("--encoding", "UTF-8 by default; Excel's plain CSV is often cp1252.", {"metavar": "NAME"}),
    ("--separator", "One character, tab or space. Found by default.", {"metavar": "CHAR"}),
    ("--decimal", "The decimal mark. Found by default.", {"type": click.Choice([".", ","])}),
    ("--date-format", "The spelling of dates, such as %d/%m/%Y.", {"metavar": "FORMAT"}),
    (
        "--header-row",
        "The row with the column names, from 1.",
        {"type": click.IntRange(min=1), "metavar": "N"},
    ),
    ("--sheet", "A workbook's sheet, by name or by number from 1.", {"metavar": "SHEET"}),
    ("--catalog", "The .sas7bcat file with a SAS file's value labels.", {"type": INPUT}),
)

cell_options = section(
    "Columns",
    (
        "--missing-codes",
        "Values that stand for a gap: -9,999 in every column, or weight=999,sbp=-9 by column.",
        {"multiple": True, "metavar": "[COLUMN=]A,B"},
    ),
    ("--numeric", "Columns that are numbers, whatever their value labels.", COLUMNS),
    ("--verbatim", "Columns in which each text is a level as written, even NA.", COLUMNS),
)

column_options = section(
    "Columns",
    ("--columns", "The predictors. By default every column that no other flag names.", COLUMNS),
    ("--exclude", "Columns to leave out, such as an identifier.", COLUMNS),
    (
        "--categorical",
        "Columns whose numbers are codes for groups. smoke=never,former,current also sets the "
        "order of the levels, of which the first is the reference. Otherwise the default model "
        "takes the commonest of three or more.",
        {"multiple": True, "metavar": "COLUMN[=A,B]"},
    ),
    (
        "--ordered",
        "An ordered factor: educ for the order of its codes, or pain=none,mild,severe.",
        {"multiple": True, "metavar": "COLUMN[=A,B]"},
    ),
)

label_option = section(
    "Columns",
    (
        "--label",
        "A column's name in reports, as in --label 'sbp=Blood pressure (mmHg)'. Repeatable.",
        {"multiple": True, "metavar": "COLUMN=TEXT"},
    ),
)

outcome_options = section(
    "Outcome",
    (
        "--family",
        f"One of {', '.join(FAMILY_NAMES)}. By default it follows from the outcome, --time and "
        "--person-time.",
        {"type": click.Choice(["auto", *FAMILY_NAMES]), "default": "auto", "metavar": "NAME"},
    ),
    (
        "--event",
        "The outcome's value whose odds are modelled, against all others. For two values it is "
        "by default the one such as yes, case or 1, or else the last in sorted order if that is "
        "the rarer. With --time it is the cause of interest, and other causes compete with it.",
        {"metavar": "VALUE"},
    ),
    (
        "--time",
        "The time of the event or of censoring. --outcome then says which: 0 for censored.",
        COLUMN,
    ),
    ("--entry", "When each row came under observation, on the scale of --time.", COLUMN),
    (
        "--id",
        "Each row's person, where predictors change or events recur. A row then runs from "
        "--entry to --time.",
        COLUMN,
    ),
    ("--baseline-strata", "Groups that each have a baseline hazard of their own.", COLUMN),
    (
        "--periods",
        "The times between periods whose hazard ratios may differ, such as 1,5, or none for "
        "proportional hazards. By default they go by the events.",
        {"metavar": "TIMES"},
    ),
    (
        "--horizon",
        "The time by which risks are told, in the units of --time. By default a round time that "
        "a quarter of the rows are followed to. With an --exposure, several such as 1,2,5 each get "
        "a risk difference.",
        {"metavar": "T,U", "callback": _horizon},
    ),
    ("--person-time", "Each row's time at risk, which turns a count into a rate.", COLUMN),
)

study_options = section(
    "Study",
    ("--exposure", "The predictor that the study is about. Its effect is not shrunk.", COLUMN),
    (
        "--by",
        "Predictors whose subgroups each get an effect of the exposure or, without one, of every "
        "predictor.",
        COLUMNS,
    ),
    ("--weights", "Sampling or inverse-probability weights.", COLUMN),
    (
        "--cluster",
        "The person, family, centre, matched set or sampling unit. For ids that are numbered "
        "within a centre, give both: centre,id.",
        COLUMNS,
    ),
    ("--strata", "A survey's sampling strata.", COLUMNS),
    (
        "--effects",
        "With --cluster: compare rows within a cluster, or average over the population. auto goes "
        "by the study.",
        {"type": click.Choice(["auto", "within", "population"]), "default": "auto"},
    ),
)

model_options = section(
    "Model",
    (
        "--missing",
        "Gaps in predictors: multiple imputation, dropping the row, or an error.",
        {
            "type": click.Choice(["impute", "drop", "raise"]),
            "default": "impute",
            "show_default": True,
        },
    ),
    (
        "--shrinkage",
        "The lasso is quick but gives no intervals. auto is a horseshoe.",
        {
            "type": click.Choice(["auto", "lasso", "horseshoe", "informative"]),
            "default": "auto",
            "show_default": True,
        },
    ),
    (
        "--rules",
        "The trees that propose rules; repeat it for their union. Naming one gives the textbook "
        "model in place of the pooled default.",
        {"type": click.Choice(["conditional", "boosted", "forest", "smoothing"]), "multiple": True},
    ),
    ("--unpenalized", "Predictors whose linear terms are not shrunk.", COLUMNS),
    (
        "--rule-sets",
        "How many rule sets are grown and pooled.",
        {"type": click.IntRange(min=1), "metavar": "N"},
    ),
    (
        "--set",
        "Any other parameter, such as winsorize=0.01, or shrinkage__draws=2000 after --shrinkage.",
        {"multiple": True, "metavar": "NAME=VALUE"},
    ),
    (
        "--seed",
        "The same seed gives the same result.",
        {"type": click.IntRange(min=0), "default": 1, "show_default": True, "metavar": "N"},
    ),
)

OUTCOME_HELP = "A number, a yes/no, a class or a count, or with --time the status at that time."

jobs_option = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="The cores to use; all by default. It never changes a result.",
)
level_option = click.option(
    "--level", type=SHARE, default=0.95, show_default=True, metavar="P", help="Of the intervals."
)
keep_option = click.option(
    "--keep",
    multiple=True,
    metavar="A,B",
    help="The columns to copy to the output. By default all that are not predictors.",
)
figures_option = click.option(
    "--figures",
    type=click.Choice(["pdf", "svg"]),
    help="Also save each figure in this format, in a folder named after the report.",
)
title_option = click.option("--title", help="The report's heading.")
quiet_option = click.option(
    "-q",
    "--quiet",
    is_flag=True,
    expose_value=False,
    callback=lambda ctx, _, value: ctx.meta.update(quiet=value),
    help="Show no progress. Warnings and errors still appear.",
)


def output_option(what: str, *, required: bool = True) -> Decorator:
    return click.option("-o", "--output", type=OUTPUT, required=required, help=what)
