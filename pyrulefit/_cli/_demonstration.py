"""The analysis that ``pyrulefit demo`` runs, through the public API."""

from pathlib import Path

import matplotlib
from matplotlib import pyplot

import pyrulefit as prf
from pyrulefit._cli._messages import say, verbosity
from pyrulefit._cli._printing import print_importance, print_r2
from pyrulefit._data.atomic import atomic_path

_TRAINING_ROWS = 2000
_PLOTTED = 3


def demonstrate(folder: Path, jobs: int | None) -> None:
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
    explanation: prf.Explanation, linear: prf.Explanation, labels: dict[str, str], folder: Path
) -> None:
    matplotlib.use("agg")
    prf.plots.importance(explanation, labels=labels)
    _save(folder / "importance.png")
    for name in explanation.values.abs().mean().nlargest(_PLOTTED).index:
        prf.plots.dependence(explanation, name, overlay={"OLS": linear}, labels=labels)
        _save(folder / f"dependence_{name}.png")


def _save(path: Path) -> None:
    with atomic_path(path) as temporary:
        pyplot.savefig(temporary, dpi=150)
    pyplot.close()
