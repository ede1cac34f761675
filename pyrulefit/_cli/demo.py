"""``pyrulefit demo``."""

from pathlib import Path

import click

from . import _options as options
from ._messages import is_quiet, say
from ._paths import check_output

_TRAINING_ROWS = 2000
_PLOTTED = 3


@click.command(short_help="Analyse cholesterol in NHANES, from the fit to the report.")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default=Path("output", "demo"),
    show_default=True,
    help="The folder for the plots and the report.",
)
@options.jobs_option
@options.quiet_option
def demo(output: Path, jobs: int | None) -> None:
    """Fit total cholesterol in NHANES 2017-2018 with the default model, test it, and explain it.

    The model is fitted to 2,000 of the 3,974 complete rows, and tested on the others.
    """
    output.mkdir(parents=True, exist_ok=True)
    check_output(output / "report.html", (".html",), [])
    import matplotlib

    matplotlib.use("agg")
    from pyrulefit import RuleFitRegressor, compare_models, datasets, explain, write_report

    from ._printing import print_importance, print_r2

    cohort = datasets.load_nhanes().dropna().sample(frac=1, random_state=0)
    X, y = cohort.drop(columns="chol"), cohort["chol"]
    X_train, y_train = X[:_TRAINING_ROWS], y[:_TRAINING_ROWS]
    test = X[_TRAINING_ROWS:], y[_TRAINING_ROWS:]

    say(f"Fitting total cholesterol (mg/dL) on {X.shape[1]} predictors in {len(y_train):,} adults.")
    model = RuleFitRegressor(n_jobs=jobs or -1, random_state=0, verbose=not is_quiet())
    model.fit(X_train, y_train)
    if model.diagnostics().converged:
        say(model.diagnostics().message)
    print_r2(compare_models(model, X_train, y_train, validation=test))
    explanation = explain(model, X_train)
    print_importance(explanation, 0.95)

    from pyrulefit import explain_linear, plots
    from pyrulefit._report._figures import save_png

    linear = explain_linear(model, X_train, y_train)
    save_png(plots.importance(explanation), output / "importance.png")
    for name in explanation.values.abs().mean().nlargest(_PLOTTED).index:
        drawn = plots.dependence(explanation, name, overlay={"least squares": linear})
        save_png(drawn, output / f"dependence_{name}.png")
    title = "Total cholesterol in NHANES 2017–2018"
    write_report(model, X_train, y_train, output / "report.html", validation=test, title=title)
    click.echo(f"\nThe plots are in {output}. Open the report: {output / 'report.html'}")
