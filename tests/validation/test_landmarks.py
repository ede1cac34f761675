"""Validation and reports where people have several rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

from pyrulefit import compare_models, write_report
from pyrulefit._data.errors import InputError
from pyrulefit._report import drawing
from report_pages import Page, blank_images
from start_stop_tables import outcome_of, split, yearly_visits
from survival_studies import linear_model

pytestmark = pytest.mark.filterwarnings(
    "ignore::pyrulefit._data.errors.InputWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)

NAMES = ["treated", "z", "marker"]
ROWS, NEW = (yearly_visits(np.random.default_rng(seed)) for seed in (0, 1))


@pytest.fixture(scope="module")
def model():
    return linear_model(100, unpenalized=NAMES).fit(ROWS[NAMES], outcome_of(ROWS))


def on_new_rows(model, rows):
    test = rows[NAMES], outcome_of(rows)
    return compare_models(model, ROWS[NAMES], outcome_of(ROWS), validation=test, time=5)


def test_each_landmark_scores_the_people_then_at_risk(model):
    comparison, person = on_new_rows(model, NEW), NEW.groupby("id")
    is_case = person["event"].transform("max").eq(1) & (person["stop"].transform("max") <= 5)
    scores = comparison.landmarks.xs(("auc_at_horizon", "rule ensemble"), level=[1, 2])
    assert scores.index.tolist() == [1, 2, 3, 4]
    aucs = {0: comparison.scores.loc["auc_at_horizon", "estimate"].iloc[0], **scores["estimate"]}
    for landmark, auc in aucs.items():
        current = NEW["start"] == landmark
        risks = model.predict_risk(NEW[current], [5], given=landmark)[:, 0]
        assert_allclose(auc, roc_auc_score(is_case[current], risks))
        if landmark:
            means = scores.loc[landmark, ["predicted", "observed"]]
            assert_allclose(means, [risks.mean(), is_case[current].mean()])
    assert scores["n_at_risk"].tolist() == NEW["start"].value_counts()[[1, 2, 3, 4]].tolist()
    assert comparison.design == "a separate test set of 400 people"


def test_no_score_depends_on_later_values(model):
    leaked = NEW.assign(marker=NEW["marker"].mask(NEW["start"] > 2, 5.0 * NEW["event"]))
    before, after = on_new_rows(model, NEW), on_new_rows(model, leaked)
    assert_allclose(after.scores, before.scores)
    assert_allclose(after.landmarks.loc[[1, 2]], before.landmarks.loc[[1, 2]])
    assert after.landmarks.at[(4, "auc_at_horizon", "rule ensemble"), "estimate"] > 0.95


def test_folds_hold_people_out_whole_however_rows_are_cut(model):
    whole, parts = (
        compare_models(model, rows[NAMES], outcome_of(rows), validation=2)
        for rows in (ROWS, split(ROWS, 3))
    )
    assert whole.design == parts.design == "2-fold cross-validation of 400 people"
    assert whole.predictions.index.tolist() == ROWS.index[ROWS["start"] == 0].tolist()
    assert_allclose(whole.scores, parts.scores)
    with pytest.raises(InputError, match="the same person among both"):
        compare_models(model, ROWS[NAMES], outcome_of(ROWS), validation=KFold(2, shuffle=True))


@pytest.mark.parametrize("recurs", [False, True])
def test_a_report_describes_people(recurs, tmp_path, monkeypatch):
    monkeypatch.setattr(drawing, "images_of", blank_images)
    rows = yearly_visits(np.random.default_rng(0), recurs=recurs)
    rows["exposed"] = 1 * (rows["start"] > rows["id"] % 8)
    parts, names = split(rows, 2), [*NAMES, "exposed"]
    X, y = parts[names], outcome_of(parts)
    model = linear_model(100, unpenalized=names, exposure="treated" if recurs else "exposed")
    write_report(model.fit(X, y), X, y, tmp_path / "report.html", validation=2)
    page = Page(tmp_path / "report.html")
    table = page.table("characteristics")
    assert table.loc[table["variable"] == "marker", "n"].sum() == 400
    counts = page.table("rows").set_index("step")["rows"]
    assert counts[["Rows in the data", "Rows analysed", "People"]].tolist() == [
        len(X),
        len(rows),
        400,
    ]
    assert "Excluded: the weight is 0" not in counts
    assert page.table("landmarks")["n_at_risk"].max() <= 400
    assert "Adjusted for later values" in page.sections["findings"]
    assert "marker and exposed change during follow-up" in page.sections["findings"]
    assert ("ratio of event rates" in page.sections["findings"]) == recurs
