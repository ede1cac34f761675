"""The usual tests of each predictor, with Holm's correction, as rivals of the verdict."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from statsmodels.stats.multitest import multipletests

from benchmarks.calibration.cohort_scores import simulated
from benchmarks.studies.cohorts import ACTIVE, Cohort
from r_bridge import find_runtime

_MGCV = """
rows <- read.csv("rows.csv", stringsAsFactors = TRUE)
columns <- setdiff(names(rows), "y")
terms <- ifelse(sapply(rows[columns], is.numeric), sprintf("s(%s, bs = 'cr')", columns), columns)
tests <- anova(mgcv::bam(reformulate(terms, "y"), data = rows))
p <- c(tests$pTerms.table[, "p-value"], tests$s.table[, "p-value"])
writeLines(format(p[ifelse(startsWith(terms, "s("), sprintf("s(%s)", columns), columns)]), "p.txt")
"""


def _scores(p_values: pd.Series) -> dict[str, float]:
    matters = pd.Series(multipletests(p_values, method="holm")[0], p_values.index)
    return {"power": float(matters[ACTIVE].mean()), "false": float(matters.drop(ACTIVE).any())}


def _covariance(name: str, cohort: Cohort) -> dict[str, object]:
    if "clusters" in cohort.design:
        return {"cov_type": "cluster", "cov_kwds": {"groups": cohort.design["clusters"]}}
    return {"cov_type": "HC3"} if name in ("informative", "uneven") else {}


def score_splines(name: str, n_rows: int, seed: int) -> dict[str, float]:
    """Natural cubic splines with 3 degrees of freedom, and a sandwich where it is needed."""
    cohort = simulated(name, n_rows, seed)
    X, numeric = cohort.X, cohort.X.select_dtypes("number")
    terms = [f"cr({own}, df=3, constraints='center')" if own in numeric else own for own in X]
    weights = cohort.design.get("sample_weight", 1.0)
    model = smf.wls("y ~ " + " + ".join(terms), X.assign(y=cohort.y), weights=weights)
    fit = model.fit(**_covariance(name, cohort), use_t=True)
    p_values = fit.wald_test_terms(scalar=True).table["pvalue"][terms]
    return _scores(p_values.astype(float).set_axis(X.columns))


def score_mgcv(name: str, n_rows: int, seed: int) -> dict[str, float]:
    cohort, runtime = simulated(name, n_rows, seed), find_runtime()
    with tempfile.TemporaryDirectory() as folder:
        cohort.X.assign(y=cohort.y).to_csv(Path(folder, "rows.csv"), index=False)
        Path(folder, "tests.R").write_text(_MGCV)
        command = [runtime.rscript, "--vanilla", "tests.R"]
        subprocess.run(command, env=runtime.environment(), cwd=folder, check=True)
        return _scores(pd.Series(np.loadtxt(Path(folder, "p.txt")), cohort.X.columns))
