"""What the default recipe owes every family under every design."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from family_cases import DESIGNS, family_case
from pyrulefit import Surv, explain, load
from pyrulefit._estimators.base import fitted_of
from small_fits import short_chains_allowed

pytestmark = pytest.mark.filterwarnings("ignore::pyrulefit._data.errors.InputWarning")


@pytest.fixture(scope="session", params=DESIGNS)
def fit(request, family):
    """The case, its study's arguments and the model. The survey has gaps too."""
    study, has_gaps = family.arguments(*DESIGNS[request.param]), request.param == "survey"
    case = family.with_gaps() if has_gaps else family
    with short_chains_allowed():
        model = case.default_model(missing="impute" if has_gaps else "raise")
        return case, study, model.fit(case.X, case.y, **study)


def on_link_scale(model, rows, **options):
    """The explanation of each class or cause."""
    return [
        explain(model, rows, output=output, **options) for output in fitted_of(model).family.outputs
    ]


def linear_predictor(model, rows):
    fitted = fitted_of(model)
    return fitted.linear_predictor(fitted.ensemble.rows(rows).x)


def test_the_jump_in_the_marker_is_found(fit):
    case, _, model = fit
    low, high = (linear_predictor(model, case.X.assign(marker=value)) for value in (-0.5, 1.0))
    # The truth is 1.6 for the first class or cause.
    assert 0.6 < np.mean(high - low, axis=1)[0] < 2.6


def test_shapley_values_add_up_to_each_linear_predictor(fit):
    case, _, model = fit
    rows = case.X[:9]
    sums = [own.values.sum(axis=1) + own.baseline for own in on_link_scale(model, rows)]
    assert_allclose(sums, linear_predictor(model, rows), atol=1e-9)


def test_intervals_surround_the_mean_and_widen_with_the_level(fit):
    case, _, model = fit
    rows = case.X[:30]
    wide, narrow = (
        model.predict_interval(rows, level=level, **case.target(model)) for level in (0.99, 0.9)
    )
    ladder = [wide[0], narrow[0], case.means(model, rows), narrow[1], wide[1]]
    assert (np.diff(ladder, axis=0) > 0).all()


def test_clusters_are_allowed_for_in_one_of_the_two_ways(fit):
    _, study, model = fit
    record = fitted_of(model).record.study
    assert record.n_clusters == 24 * ("clusters" in study)
    if "clusters" in study:
        assert record.has_sandwich or record.has_random_intercepts
    assert not (record.has_random_intercepts and "sample_weight" in study)


def test_pruning_keeps_most_of_the_fit_and_its_intervals(fit):
    case, _, model = fit
    pruned = model.prune(case.X, max_terms=8)
    assert len(pruned.terms_) <= 8
    assert pruned.fit_kept_ > 0.85
    means = case.means(pruned, case.X)
    assert np.corrcoef(means, case.means(model, case.X))[0, 1] > 0.85
    lower, upper = pruned.predict_interval(case.X, level=0.99, **case.target(model))
    assert ((lower < means) & (means < upper)).all()


def results(case, model):
    rows = case.X[:9]
    return [
        pd.DataFrame({"mean": case.means(model, rows)}),
        pd.concat(model.predict_interval(rows, **case.target(model)), axis=1),
        model.summary(),
        model.checks(),
        model.diagnostics().table,
        *(own.to_frame() for own in on_link_scale(model, rows)),
        on_link_scale(model, rows, sample_weight=np.arange(9))[0].importance(),
    ]


@pytest.mark.parametrize("is_pruned", [False, True], ids=["whole", "pruned"])
def test_a_saved_model_comes_back_whole(fit, is_pruned, tmp_path):
    case, _, model = fit
    model = model.prune(case.X, max_terms=5) if is_pruned else model
    model.save(tmp_path / "first")
    loaded = load(tmp_path / "first")
    assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
    for found, expected in zip(results(case, loaded), results(case, model), strict=True):
        pd.testing.assert_frame_equal(found, expected, check_exact=True)
    loaded.save(tmp_path / "second")
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


def test_a_saved_model_has_no_array_by_row_or_by_cluster(fit, tmp_path):
    case, _, model = fit
    model.save(tmp_path / "model")
    with np.load(tmp_path / "model") as archive:
        arrays = {name: archive[name] for name in archive if name != "model.json"}
    n_terms = {len(model.terms_), *(len(a) for name, a in arrays.items() if "places" in name)}
    n_terms |= {len(arrays["background/shares"]), len(getattr(model._state.family, "steps", ()))}
    for name, array in arrays.items():
        assert not {len(case.X), 24} & set(array.shape) - n_terms, name


def test_a_saved_model_holds_no_ones_time(tmp_path):
    case = family_case("cox")
    # The last time of all is an event's, and the grid of the baseline hazard must cover it.
    y = Surv(np.r_[12.3456789, case.y["time"][1:]], np.r_[True, case.y["event"][1:]])
    with short_chains_allowed():
        case.default_model().fit(case.X, y).save(tmp_path / "model")
    with np.load(tmp_path / "model") as archive:
        written = re.findall(r"\d+\.\d+", archive["model.json"].decode())
        arrays = [archive[name].ravel() for name in archive if name != "model.json"]
    times = y["time"][y["event"].astype(bool)].to_numpy()
    assert not np.isin(np.concatenate(arrays), times).any()
    assert not np.isin(np.array(written, dtype=float).round(5), times.round(5)).any()
