"""``pyrulefit demo``."""

from pathlib import Path

import click

import pyrulefit as prf

from . import _options as options
from ._messages import say, verbosity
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
    folder = output.expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    check_output(folder / "report.html", (".html",), [])
    _demonstrate(folder, jobs)
    click.echo(f"\nThe plots are in {output}. Open the report: {output / 'report.html'}")


def _demonstrate(folder: Path, jobs: int | None) -> None:
    from ._printing import print_importance, print_r2

    cohort = prf.datasets.load_nhanes().dropna().sample(frac=1, random_state=0)
    train, test = cohort[:_TRAINING_ROWS], cohort[_TRAINING_ROWS:]
    X, y = train.drop(columns="chol"), train["chol"]

    say(f"Fitting total cholesterol (mg/dL) on {X.shape[1]} predictors in {len(y):,} adults.")
    model = prf.RuleFitRegressor(n_jobs=jobs or -1, random_state=0, verbose=verbosity())
    if model.fit(X, y).diagnostics().converged:
        say(model.diagnostics().message)
    comparison = prf.compare_models(model, X, y, validation=(test, test["chol"]))
    print_r2(comparison)
    explanation = prf.explain(model, X)
    print_importance(explanation, 0.95)

    say("\nDrawing the plots and writing the report.")
    _save_plots(explanation, prf.explain_linear(model, X, y), cohort.attrs["labels"], folder)
    title = "Total cholesterol in NHANES 2017–2018"
    prf.write_report(model, X, y, folder / "report.html", validation=comparison, title=title)


def _save_plots(
    explanation: "prf.Explanation", linear: "prf.Explanation", labels: dict[str, str], folder: Path
) -> None:
    import matplotlib

    matplotlib.use("agg")
    prf.plots.importance(explanation, labels=labels)
    _save(folder / "importance.png")
    for name in explanation.values.abs().mean().nlargest(_PLOTTED).index:
        prf.plots.dependence(explanation, name, overlay={"OLS": linear}, labels=labels)
        _save(folder / f"dependence_{name}.png")


def _save(path: Path) -> None:
    from matplotlib import pyplot

    from pyrulefit._data.atomic import atomic_path

    with atomic_path(path) as temporary:
        pyplot.savefig(temporary, dpi=150)
    pyplot.close()
