"""Several rows for each person: the fit, and means over people."""

import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import start_stop_tables
from pyrulefit import RuleFitSurvival, Surv, contrast, explain, load
from pyrulefit._data.errors import InputError
from pyrulefit._estimators.base import fitted_of
from pyrulefit._study.training_data import training_data
from r_oracle import r_numbers
from start_stop_tables import outcome_of, split, yearly_visits
from survival_studies import linear_model, random_cohort
from survival_studies import outcome_of as plain_outcome

pytestmark = pytest.mark.filterwarnings(
    "ignore::pyrulefit._data.errors.InputWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)

NAMES = ["treated", "z", "marker"]
ROWS = yearly_visits(np.random.default_rng(0))
AT_ENTRY = ROWS[ROWS["start"] == 0]


def quick(draws=200, **options):
    return linear_model(draws, **{"unpenalized": NAMES} | options)


def risk(model, X, **options):
    return contrast(model, X, "treated", time=5, **options).table.iloc[0]["reference_mean"]


def read(rows, y=None, **study):
    return training_data(rows[NAMES], outcome_of(rows) if y is None else y, "raise", **study)


@pytest.fixture(scope="module")
def model():
    return quick().fit(ROWS[NAMES], outcome_of(ROWS))


@pytest.mark.parametrize("table", ["heart", "cgd", "pbcseq"])
def test_linear_terms_match_coxph(table, tmp_path):
    rows, names = getattr(start_stop_tables, table)()
    rows.to_csv(tmp_path / "rows.csv")
    script = f"""library(survival); d <- read.csv("rows.csv")
    fit <- coxph(Surv(start, stop, event) ~ {" + ".join(names)}, d, id = id)
    c(coef(fit), sqrt(diag(vcov(fit))))"""
    theirs, errors = r_numbers(script, cwd=tmp_path).reshape(2, -1)
    model = linear_model(4000, unpenalized=names).fit(rows[names], outcome_of(rows))
    assert_allclose((model.coef_ - theirs) / errors, 0, atol=0.2)
    assert fitted_of(model).record.study.has_sandwich == (table == "cgd")
    # coxph's robust variance has no small-sample correction.
    assert_allclose(model.coef_draws_.std(axis=0), errors, rtol=0.2 if table == "cgd" else 0.1)


def test_splitting_follow_up_changes_nothing():
    people = ROWS.groupby("id").agg({"stop": "max", "event": "max", "start": "min"}).reset_index()
    people = people.merge(AT_ENTRY[["id", *NAMES]])
    parts = split(people, 10)
    model = RuleFitSurvival(n_rule_sets=1, exposure="treated", random_state=0)
    whole = pickle.loads(pickle.dumps(model)).fit(people[NAMES], Surv(people.stop, people.event))
    model.fit(parts[NAMES], outcome_of(parts))
    assert_array_equal(model.coef_, whole.coef_)
    assert_allclose(risk(model, parts[NAMES]), risk(whole, people[NAMES]))
    assert_allclose(risk(model, people[NAMES]), risk(whole, people[NAMES]))
    assert model.prune(parts[NAMES]).terms_ == whole.prune(people[NAMES]).terms_


def test_rows_are_merged_only_where_nothing_changes():
    parts = split(ROWS, 3).sample(frac=1, random_state=0)
    data = read(parts)
    assert (len(data.x), data.n_merged, data.is_subpopulation) == (len(ROWS), 2 * len(ROWS), False)
    assert_allclose(data.outcome.sort_index()[["time", "event"]], ROWS[["stop", "event"]])
    assert not read(parts, sample_weight=1 + parts["start"]).n_merged
    assert not read(parts, outcome_of(parts, strata=parts.index % 3)).n_merged
    assert not read(parts[parts.index % 3 != 1]).n_merged


def test_means_are_over_people_at_entry(model):
    expected = model.predict_risk(AT_ENTRY[NAMES].assign(treated=0), [5]).mean()
    shuffled = ROWS.sample(frac=1, random_state=0)
    found = [risk(model, X) for X in (ROWS[NAMES], shuffled, AT_ENTRY, AT_ENTRY[NAMES])]
    assert_allclose(found, expected, rtol=1e-3)
    every, first = explain(model, ROWS[NAMES]), explain(model, AT_ENTRY[NAMES])
    assert_allclose(every.importance(), first.importance())
    assert_allclose(first.values.mean(), 0, atol=1e-9)
    assert len(every.values) == len(ROWS)
    risks = explain(model, AT_ENTRY[NAMES], scale="response", time=5, random_state=0)
    assert_allclose(risks.baseline, model.predict_risk(AT_ENTRY, [5]).mean(), rtol=0.01)


def test_a_treatment_that_starts_after_entry_can_be_clear():
    X = ROWS[NAMES].assign(marker=1 * ((ROWS["marker"] > 0) & (ROWS["start"] > 0)))
    at_entry = explain(quick().fit(X, outcome_of(ROWS)), X[ROWS["start"] == 0])
    assert at_entry.verdict().at["marker", "matters"]


def test_a_mean_over_intervals_of_unknown_people_is_refused(model, tmp_path):
    model.save(tmp_path / "model.rulefit")
    loaded = load(tmp_path / "model.rulefit")
    assert fitted_of(loaded).record == fitted_of(model).record
    assert_allclose(risk(loaded, ROWS), risk(model, ROWS[NAMES]))
    for asked, X, weights in [
        (loaded, ROWS[NAMES], None),
        (loaded, ROWS[NAMES], np.ones(len(ROWS))),
        (model, ROWS[NAMES][:500], None),
    ]:
        with pytest.raises(InputError, match="Add the columns 'id' and 'start'"):
            risk(asked, X, weights=weights)
    with pytest.raises(InputError, match="over people"):
        explain(loaded, ROWS[NAMES]).importance()
    assert risk(loaded, AT_ENTRY[NAMES][:50]) > 0


def test_no_id_is_a_predictor_or_is_saved(tmp_path):
    model = quick().fit(ROWS[["id", *NAMES]], outcome_of(ROWS))
    assert model.feature_names_in_.tolist() == NAMES
    model.save(tmp_path / "model.rulefit")
    with zipfile.ZipFile(tmp_path / "model.rulefit") as file:
        saved = b"".join(map(file.read, file.namelist())) + pickle.dumps(model)
    for label in (b"7000399", np.int64(7_000_399).tobytes(), np.float64(7_000_399).tobytes()):
        assert label not in saved


def test_clusters_that_are_people_stand_for_the_id(model):
    y = Surv(ROWS["stop"], ROWS["event"], ROWS["start"])
    by_cluster = quick().fit(ROWS[NAMES], y, clusters=ROWS["id"])
    assert_array_equal(by_cluster.coef_, model.coef_)
    assert risk(by_cluster, ROWS[NAMES]) == risk(model, ROWS[NAMES])
    assert model.score(ROWS[NAMES], y) == model.score(ROWS[NAMES], outcome_of(ROWS))


@pytest.mark.parametrize("order", ["person", "random"])
@pytest.mark.parametrize("table", ["yearly", "heart", "cgd", "pbcseq"])
def test_intervals_without_an_id_are_refused(table, order):
    rows, names = (ROWS, NAMES) if table == "yearly" else getattr(start_stop_tables, table)()
    rows = rows if order == "person" else rows.sample(frac=1, random_state=0)
    y = Surv(rows["stop"], rows["event"], rows["start"])
    for clusters in (None, rows["id"] % 10):
        with pytest.raises(InputError, match=r"Surv\(id=\)"):
            training_data(rows[names], y, "raise", clusters=clusters)
    training_data(rows[names], y.assign(id=range(len(y))), "raise")


def test_ordinary_delayed_entry_is_not_taken_for_intervals():
    for seed in range(60):
        rows = random_cohort(seed).sort_values([["z"], ["entry"], ["time"]][seed % 3])
        for clusters in (None, np.arange(len(rows)) // 2, np.arange(len(rows)) % 10):
            data = training_data(
                rows[["treated", "z"]], plain_outcome(rows), "raise", clusters=clusters
            )
            assert "id" not in data.outcome


def test_faulty_intervals_are_refused_with_the_person():
    late = ROWS.assign(stop=ROWS["stop"].mask(ROWS.index == ROWS["start"].argmax() - 1, 5.5))
    person = ROWS["id"][ROWS["start"].argmax()]
    with pytest.raises(InputError, match=rf"\(4, 5.5\] and \(5, .* 'id' = {person} overlap"):
        read(late)
    with pytest.raises(InputError, match="End it at the next visit"):
        read(ROWS.assign(stop=ROWS.groupby("id")["stop"].transform("max")))
    with pytest.raises(InputError, match="without entry times"):
        read(ROWS, Surv(ROWS["stop"], ROWS["event"], id=ROWS["id"]))
    with pytest.raises(InputError, match="all of a person's rows or in none"):
        read(ROWS.assign(event=ROWS.groupby("id")["event"].transform("max")))
    with pytest.raises(InputError, match="clusters differs between the rows of the person"):
        read(ROWS, clusters=ROWS["start"])


def test_the_length_of_a_persons_follow_up_is_a_leak():
    X = ROWS[NAMES].assign(years=ROWS.groupby("id")["stop"].transform("max"))
    with pytest.raises(InputError, match="'years' follow each other"):
        quick().fit(X, outcome_of(ROWS))


@pytest.mark.parametrize(("event", "labels"), [(0, [1, 0]), (2, [1, 2]), (None, ["alive", "dead"])])
def test_any_coding_of_the_status_merges_alike(event, labels):
    parts = split(ROWS, 2)
    y = outcome_of(parts.assign(event=np.array(labels)[parts["event"]]))
    data = training_data(parts[NAMES], y, "raise", event)
    assert (data.n_merged, data.study.has_recurrences) == (len(ROWS), False)


@pytest.mark.parametrize("frailty", [0, 1.5])
def test_recurrent_events_are_compared_over_the_population(frailty):
    rows = yearly_visits(np.random.default_rng(1), recurs=True, frailty=frailty)
    model = quick(exposure="marker").fit(rows[NAMES], outcome_of(rows))
    record = fitted_of(model).record
    assert (record.effects.kind, record.effects.within) == ("population", [])
    assert record.study.has_sandwich
    assert ("recurrent events" in set(model.checks()["check"])) == bool(frailty)


def test_small_clusters_do_not_turn_later_values_into_an_effect():
    generator = np.random.default_rng(0)
    rows = yearly_visits(generator, 3000)
    rows["treated"] = 1 * (rows["start"] > generator.integers(7, size=3000)[rows["id"] % 3000])
    given = {"X": rows[NAMES], "y": outcome_of(rows), "clusters": rows["id"] // 3}
    draws = quick(exposure="treated", periods=None).fit(**given).coef_draws_[:, 0]
    assert abs(draws.mean()) < 2.5 * draws.std()
    with pytest.raises(InputError, match="would use the future"):
        quick(effects="within").fit(**given)


def test_the_rest_of_a_study_goes_with_an_id():
    generator = np.random.default_rng(2)
    rows = yearly_visits(generator, 600)
    rows["event"] *= generator.choice([1, 1, 1, 2], len(rows))
    rows["weight"], rows["sex"] = 1 + rows["id"] % 3, rows["id"] % 7 % 2
    rows = rows[(rows["start"] != 2) | (rows["id"] % 5 > 0)]
    rows["z"] = rows["z"].mask(generator.random(len(rows)) < 0.05)
    options = {"event": 1, "exposure": "marker", "missing": "impute", "n_rule_sets": 2}
    X, y = rows[[*NAMES, "sex", "weight", "centre"]], outcome_of(rows, strata=rows["sex"])
    model = quick(**options).fit(X, y, sample_weight="weight", clusters="centre")
    record = fitted_of(model).record
    assert (record.people.n_people, record.study.n_clusters) == (600, 20)
    found = contrast(model, X, "marker", values=[0, 1], measure="conditional").table.iloc[0]
    assert found["lower"] < np.e < found["upper"]
    assert found["n_rows"] == 600
    assert_allclose(risk(model, X), risk(model, rows[rows["start"] == 0]), rtol=1e-6)


def test_a_weighted_study_samples_people():
    study = read(ROWS, sample_weight=1 + ROWS["id"] % 3, strata=ROWS["id"] % 2).study
    assert study.clusters_are_people
    assert study.degrees_of_freedom(len(ROWS)) == 400 - 2
    assert pd.Series(study.population_weights).gt(0).equals(ROWS["start"].eq(0))
