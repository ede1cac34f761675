"""Both Gibbs samplers keep the joint distribution of parameters and data."""

import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import r_bridge
from r_oracle import run_r

SCRIPT = """
for (file in commandArgs(TRUE)) source(file)
set.seed(1)
{sabotage}
write.csv(t(joint_z_scores({informative}, {binary}, {n_rows}, {n_replicates})))
"""
# Raise this after a change to the sampler, to find smaller errors.
N_REPLICATES = int(os.environ.get("PYRULEFIT_JOINT_REPLICATES", "1500"))
# Of about 260 standard normal scores in all, one is this large in 1 run of 350.
MOST_Z = 4.4


def z_scores(*, informative, binary, n_rows, n_replicates=N_REPLICATES, sabotage=""):
    script = SCRIPT.format(
        informative=str(informative).upper(),
        binary=str(binary).upper(),
        n_rows=n_rows,
        n_replicates=n_replicates,
        sabotage=sabotage,
    )
    files = [*r_bridge._client.R_SOURCES, Path(__file__).with_name("joint_distribution.R")]
    return pd.read_csv(io.StringIO(run_r(script, *files)), index_col=0)


@pytest.mark.parametrize("informative", [False, True], ids=["horseshoe", "informative"])
@pytest.mark.parametrize("binary", [False, True], ids=["gaussian", "binomial"])
def test_sweeps_keep_the_joint_distribution(informative, binary):
    # Of the two Gaussian cases, one has fewer rows than terms and one goes by the Gram matrix.
    n_rows = 12 if binary or informative else 5
    z = z_scores(informative=informative, binary=binary, n_rows=n_rows)
    assert np.all(z.abs() < MOST_Z), z.round(1).to_string()


def test_the_check_notices_a_sampler_whose_noise_is_a_tenth_too_large():
    sabotage = """
    correct <- sweep_from
    sweep_from <- function(...) within(correct(...), sigma2 <- 1.1^2 * sigma2)
    """
    z = z_scores(informative=False, binary=False, n_rows=12, n_replicates=400, sabotage=sabotage)
    assert z.abs().max(axis=None) > MOST_Z
