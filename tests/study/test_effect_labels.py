"""Every table, plot and report says which effect it shows, and withholds what has no estimate."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib import pyplot

import pyrulefit as prf
from pyrulefit._cli import main
from pyrulefit._study.effects import BETWEEN, MIXED, POPULATION, WITHIN
from small_fits import small_model

pytestmark = pytest.mark.filterwarnings("ignore")
N = 240
RNG = np.random.default_rng(1)
CENTRE = np.arange(N) // 12
X = pd.DataFrame(
    {
        "trt": np.arange(N) % 2,
        "z": RNG.normal(size=N),
        "size": RNG.normal(size=20)[CENTRE],
        "kind": np.where(CENTRE == 0, "a", np.where(CENTRE % 2, "b", "c")),
        "pilot": 1 * (CENTRE == 1),
        "centre": CENTRE,
    }
)
Y = X["trt"] + X["z"] + 2 * X["size"] + 5 * X["pilot"] + RNG.normal(0, 0.5, N)


def fit(**params):
    return small_model(rules=[], **params).fit(X, Y, clusters="centre")


def note_of(ax):
    pyplot.close(ax.figure)
    return " ".join(" ".join(text.get_text() for text in ax.texts).split())


@pytest.mark.parametrize(
    ("effects", "labels"),
    [
        ("auto", {"trt": WITHIN, "z": MIXED, "size": BETWEEN}),
        ("within", {"trt": WITHIN, "z": WITHIN}),
        ("population", dict.fromkeys(["trt", "z", "size"], POPULATION)),
    ],
)
def test_tables_and_plots_say_which_effect_they_show(effects, labels):
    model = fit(exposure="trt", effects=effects)
    explanation, summary = prf.explain(model, X), model.summary().set_index("term")
    for name, label in labels.items():
        result = prf.contrast(model, X, name)
        assert set(result.table["effect"]) == {label}
        assert summary["effect"][summary.index.str.startswith(name)].tolist() == [label]
        for table in explanation.importance(), explanation.verdict():
            assert table.attrs["effects"][name] == label
        axes = prf.plots.effect(result), prf.plots.dependence(explanation, name)
        for text in repr(result), *map(note_of, axes):
            assert f"The effect is {label}." in text
    assert labels["trt"] in note_of(prf.plots.importance(explanation))
    assert labels["trt"] in repr(explanation)


def test_a_contrast_withholds_what_the_study_cannot_estimate():
    model = fit()
    result = prf.contrast(model, X, "kind")
    assert result.table[["value", "reference"]].to_numpy().tolist() == [["c", "b"]]
    assert "Only one cluster has 'kind' = 'a'" in result.notes[0].problem
    for name, values in ("kind", ["b", "a"]), ("pilot", None):
        with pytest.raises(ValueError, match="Only one cluster has"):
            prf.contrast(model, X, name, values=values)
    with pytest.raises(ValueError, match="has no effect within them"):
        prf.contrast(fit(effects="within"), X, "size")


@pytest.mark.parametrize(
    ("params", "told"),
    [
        ({"exposure": "trt", "effects": "within"}, "so it has no effect within them"),
        ({"exposure": "kind"}, "effect is between clusters, and the crude"),
    ],
)
def test_a_report_tells_of_lone_and_between_predictors(params, told, tmp_path):
    model, path = fit(unpenalized=["size", "kind", "pilot"], **params), tmp_path / "report.html"
    prf.write_report(model, X, Y, path, validation=None, person=None)
    assert told in path.read_text()
    assert "takes more than one cluster" in path.read_text()


def test_a_fold_with_one_exposed_cluster_is_still_validated():
    table = X[["z", "centre"]].assign(arm=1 * (CENTRE < 2))
    model = small_model(rules=[], exposure="arm")
    found = prf.compare_models(model, table, Y, clusters="centre", validation=10)
    assert any("fitted as an unshrunk predictor" in note for note in found.notes)
    assert len(found.predictions) == N


def test_the_commands_take_the_effects_and_print_them(tmp_path):
    X[["trt", "z", "centre"]].assign(y=Y).to_csv(data := tmp_path / "data.csv", index=False)
    command = ["fit", str(data), "--outcome", "y", "--exposure", "trt", "--rule-sets", "1", "-j1"]
    refused = CliRunner().invoke(main, [*command, "--effects", "within"])
    assert "--effects within needs --cluster" in refused.output
    command += ["--cluster", "centre", "--effects", "within", "-o", str(tmp_path / "effects.csv")]
    assert "The ensemble's effect is within clusters" in CliRunner().invoke(main, command).output
    assert pd.read_csv(tmp_path / "effects.csv")["effect"].tolist() == [*[POPULATION] * 2, WITHIN]
