"""An effect with 35% of a column missing, beside mice: ``python -m benchmarks.imputation``.

mice imputes by its default methods, and is followed by the regression that has the true terms.
pyrulefit is told only the exposure, and any modifier.
"""

import io
import subprocess
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.peers import rscript, timed
from benchmarks.workloads import IS_QUICK
from pyrulefit import RuleFitClassifier, RuleFitRegressor, RuleFitSurvival, Surv, contrast

_N_ROWS, _GAP_SHARE, _MICE_IMPUTATIONS, _TIMED_SEEDS = 800, 0.35, 20, 4
_FIRST_SEED = 2000
_PREDICTORS = ["z", "u", "v", "w", "a"]


class Case(NamedTuple):
    """``a`` is a yes/no exposure with the effect 1, and ``z`` is its confounder.

    Unless ``is_by_chance``, gaps go with the outcome and with ``u``. With an interaction, the
    effect is 1 + z, and is asked for at z = 1.
    """

    column: str
    family: str = "gaussian"
    is_by_chance: bool = False
    has_interaction: bool = False


CASES = {
    "exposure_by_chance": Case("a", is_by_chance=True),
    "exposure": Case("a"),
    "confounder": Case("z"),
    "interaction": Case("z", has_interaction=True),
    "yes_no_outcome": Case("a", "binomial", is_by_chance=True),
    "survival": Case("a", "survival", is_by_chance=True),
}


def simulate(case: Case, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The complete rows with their outcome, and the same with gaps."""
    generator = np.random.default_rng(seed)
    rows = pd.DataFrame(generator.normal(size=(_N_ROWS, 4)), columns=_PREDICTORS[:4])
    rows["a"] = 1.0 * (rows["z"] + generator.logistic(size=_N_ROWS) > 0)
    eta = rows.eval("a + z + 0.5 * (u + v + w)") + case.has_interaction * rows["a"] * rows["z"]
    if case.family == "gaussian":
        rows["y"] = eta + 0.7 * generator.normal(size=_N_ROWS)
    elif case.family == "binomial":
        rows["y"] = 1 * (eta + generator.logistic(size=_N_ROWS) > 0.5)
    else:
        time, lost = generator.exponential(np.exp(-eta)), generator.exponential(size=_N_ROWS)
        rows["y"], rows["time"] = 1 * (time < lost), np.minimum(time, lost)
    driver = 0.6 * (rows["y"] - rows["y"].mean()) / rows["y"].std() + 0.4 * rows["u"]
    chances = _GAP_SHARE if case.is_by_chance else expit(driver - 0.7)
    is_gap = generator.random(_N_ROWS) < chances
    return rows, rows.assign(**{case.column: rows[case.column].mask(is_gap)})


def fit(case: Case, rows: pd.DataFrame, seed: int) -> Any:
    estimators = {"binomial": RuleFitClassifier, "survival": RuleFitSurvival}
    model = estimators.get(case.family, RuleFitRegressor)(
        exposure="a",
        modifiers=["z"] if case.has_interaction else None,
        missing="impute",
        random_state=seed,
    )
    return model.fit(
        rows[_PREDICTORS], Surv(rows["time"], rows["y"]) if "time" in rows else rows["y"]
    )


def effect(case: Case, model: Any, rows: pd.DataFrame) -> np.ndarray:
    """The estimate and its bounds, on the scale of the linear predictor."""
    X = rows[_PREDICTORS].assign(z=1.0) if case.has_interaction else rows[_PREDICTORS]
    table = contrast(model, X, "a", measure="conditional").table
    numbers = table[["estimate", "lower", "upper"]].to_numpy()[0]
    return numbers if case.family == "gaussian" else np.log(numbers)


def by_mice(case: Case, tables: Sequence[pd.DataFrame]) -> np.ndarray:
    program, environment = rscript()
    formula = f"y ~ a {'*' if case.has_interaction else '+'} I(z - 1) + u + v + w"
    script = Path(__file__).resolve().with_suffix(".R")
    with tempfile.TemporaryDirectory() as folder:
        for number, rows in enumerate(tables):
            rows.to_csv(Path(folder, f"{number:06}.csv"), index=False)
        command = [program, str(script), formula, str(_MICE_IMPUTATIONS)]
        printed = subprocess.check_output(command, cwd=folder, env=environment, text=True)
    return np.loadtxt(io.StringIO(printed), ndmin=2)


def compare(name: str, seeds: range) -> Iterator[dict[str, Any]]:
    """A row for each method. The bias is in the standard errors that its intervals imply."""
    case, ours, seconds = CASES[name], [], []
    studies = [simulate(case, seed) for seed in seeds]
    with warnings.catch_warnings(action="ignore"):
        for seed, (whole, gappy) in zip(seeds, studies, strict=True):
            took, model = timed(lambda rows=gappy, seed=seed: fit(case, rows, seed))
            ours.append(effect(case, model, gappy))
            # The first fit also starts R.
            if 0 < seeds.index(seed) <= _TIMED_SEEDS:
                seconds.append(
                    (took, timed(lambda rows=whole, seed=seed: fit(case, rows, seed))[0])
                )
    theirs = by_mice(case, [gappy for _, gappy in studies])
    truth, slowdown = 1 + case.has_interaction, np.divide(*np.sum(seconds, axis=0))
    for method, found in ("pyrulefit", ours), ("mice", theirs):
        estimate, lower, upper = np.transpose(found)
        error = np.mean(upper - lower) / 3.92
        yield {
            "case": name,
            "method": method,
            "data_sets": len(seeds),
            "mean": estimate.mean(),
            "bias": (estimate.mean() - truth) / error,
            "its_error": estimate.std(ddof=1) / np.sqrt(len(seeds)) / error,
            "coverage": np.mean((lower <= truth) & (truth <= upper)),
            "width": np.mean(upper - lower),
            "time_over_complete": slowdown if method == "pyrulefit" else np.nan,
        }


def measure() -> Iterator[dict[str, Any]]:
    for name in CASES:
        yield from compare(name, range(_FIRST_SEED, _FIRST_SEED + (2 if IS_QUICK else 200)))


@click.command(help=__doc__)
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--count", default=200, type=click.IntRange(2), help="Data sets for each case.")
@click.option("--first-seed", default=_FIRST_SEED)
def main(cases: tuple[str, ...], count: int, first_seed: int) -> None:
    for name in cases or CASES:
        table = pd.DataFrame(compare(name, range(first_seed, first_seed + count)))
        print(table.to_string(index=False, float_format="{:.3f}".format, na_rep="-"), flush=True)


if __name__ == "__main__":
    main()
