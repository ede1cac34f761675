"""Every route of the sampler keeps the joint distribution of parameters and data."""

import io
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from r_bridge._build import sampler_library
from r_oracle import run_r

SCRIPT = """
invisible(loadNamespace("pyrulefitsampler", lib.loc = commandArgs(TRUE)[1]))
for (file in commandArgs(TRUE)[-1]) source(file)
set.seed(1)
{sabotage}
write.csv(t(joint_z_scores(cases${case}, {informative}, {n_replicates})))
"""
FILES = [Path(__file__).with_name(name) for name in ("joint_distribution.R", "joint_cases.R")]
CASES = re.findall(r"^  (\w+) = \w+_case\(", FILES[1].read_text(), re.MULTILINE)
# Raise this after a change to the sampler, to find smaller errors.
N_REPLICATES = int(os.environ.get("PYRULEFIT_JOINT_REPLICATES", "1000"))
# Of about 1,000 standard normal scores in all, one is this large in 1 run of 400.
MOST_Z = 4.7


def z_scores(case, *, informative=False, n_replicates=N_REPLICATES, sabotage=""):
    script = SCRIPT.format(
        case=case,
        informative=str(informative).upper(),
        n_replicates=n_replicates,
        sabotage=sabotage,
    )
    table = pd.read_csv(io.StringIO(run_r(script, sampler_library(), *FILES)), index_col=0)
    assert table.pop("share_moved").min() > 0.4, "A chain that stands still would pass."
    return table


@pytest.mark.parametrize("case", CASES)
def test_horseshoe_sweeps_keep_the_joint_distribution(case):
    z = z_scores(case)
    assert np.all(z.abs() < MOST_Z), z.round(1).to_string()


# Co-data change only the steps for the scales, so each route is enough, with own coefficients once.
@pytest.mark.parametrize("case", ["gaussian_gram", "binomial_augmented", "negative_binomial"])
def test_informative_sweeps_keep_the_joint_distribution(case):
    z = z_scores(case, informative=True)
    assert np.all(z.abs() < MOST_Z), z.round(1).to_string()


def test_the_check_notices_a_sampler_whose_noise_is_a_tenth_too_large():
    sabotage = """
    correct <- sweep_from
    sweep_from <- function(...) within(correct(...), sigma2 <- 1.1^2 * sigma2)
    """
    z = z_scores("gaussian_gram", n_replicates=400, sabotage=sabotage)
    assert z.abs().max(axis=None) > MOST_Z


def test_the_check_notices_an_expansion_that_is_not_corrected():
    sabotage = """
    correct <- sweep_from
    sweep_from <- function(state, inputs, ...) {
      inputs$likelihood$x <- NULL
      correct(state, inputs, ...)
    }
    """
    z = z_scores("binomial_corrected", n_replicates=400, sabotage=sabotage)
    assert z.abs().max(axis=None) > MOST_Z
