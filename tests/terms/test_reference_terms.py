"""Terms against the design matrix of pre and the structured penalty."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from pyrulefit._study.sample import Sample
from pyrulefit._terms.design import Coding, Design
from reference_cases import model_with_reference_draws


def design_of(case, coding):
    ensemble = model_with_reference_draws(case)._ensemble
    sample = Sample(ensemble.schema, ensemble.rows(case.X).x, case.y.to_numpy())
    return Design(sample, ensemble.terms, coding, [0] * len(ensemble.terms))


def test_terms_equal_those_of_pre(case):
    design, expected, n_linear = design_of(case, Coding()), case.expected["terms"], case.X.shape[1]
    ramps = [term.ramp for term in design.terms[:n_linear]]
    assert_allclose([ramp.lower for ramp in ramps], expected["lower"], rtol=0, atol=1e-10)
    assert_allclose([ramp.upper for ramp in ramps], expected["upper"], rtol=0, atol=1e-10)
    assert_allclose(design.sd[:n_linear], expected["clipped_sd"], rtol=0, atol=1e-10)
    assert_allclose(design.mean[n_linear:], expected["support"], rtol=0, atol=1e-10)
    assert_array_equal(design.depth[n_linear:], expected["depth"])


def test_structured_penalty_equals_that_of_horserule(case):
    design = design_of(case, Coding(mu=1, eta=2))
    # The reference scales linear terms that are already divided by their SD.
    scale = design.scale * np.where(design.prior_groups == "linear", design.sd, 1)
    assert_allclose(scale, case.expected["terms"]["scale_mu1_eta2"], rtol=0, atol=1e-10)
