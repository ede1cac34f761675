"""The numbers in ``reference/conditional``, which come from shapr."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from pyrulefit import Causal, Copula, Gaussian, explain
from pyrulefit._shapley.approaches.approach import Setting
from pyrulefit._shapley.approaches.named import approach_of
from pyrulefit._shapley.arguments import inputs_of
from pyrulefit._shapley.coalitions.function_game import game_of
from pyrulefit._shapley.groups import players_of

FOLDER = Path(__file__).parents[1] / "reference" / "conditional"
NUMERIC = json.loads((FOLDER / "case.json").read_text(encoding="utf-8"))
ORDERING = NUMERIC["expected"]["causal"]["settings"]["causal_ordering"]
APPROACHES = {
    "independence": "marginal",
    "gaussian": Gaussian(),
    "copula": Copula(),
    "empirical": "empirical",
    "ctree": "ctree",
    "gaussian_groups": Gaussian(),
    "causal": Causal(ordering=ORDERING),
    "causal_confounded": Causal(ordering=ORDERING, confounded=[False, True, False]),
    "asymmetric": Causal(ordering=ORDERING, asymmetric=True),
}
RESULTS = [(NUMERIC, name) for name in NUMERIC["expected"]]
RESULTS += [(NUMERIC["mixed"], name) for name in NUMERIC["mixed"]["expected"]]


class Result(NamedTuple):
    model: object
    X: pd.DataFrame
    options: dict
    expected: dict


@pytest.fixture(params=["terms", "function"])
def route(request):
    return request.param


@pytest.fixture(params=RESULTS, ids=[f"{len(case['features'])}-{name}" for case, name in RESULTS])
def result(request, route, rule_model):
    case, name = request.param
    train, X = (pd.read_csv(FOLDER / case[key]) for key in ("train", "explain"))
    rules = {rule["rule"]: rule["coefficient"] for rule in case["model"]["rules"]}
    model = rule_model(train, case["model"]["linear"], rules, case["model"]["intercept"])
    np.testing.assert_allclose(model.predict(X), case["predictions"], atol=1e-9)
    expected = case["expected"][name]
    options = {
        "background": train,
        "groups": expected["settings"].get("groups"),
        "approach": APPROACHES[name],
    }
    return Result(model if route == "terms" else model.predict, X, options, expected)


def worth_of(result, coalitions):
    """Shape (coalitions, rows, batches)."""
    inputs = inputs_of(result.model, result.X, result.options["background"])
    players = players_of(result.options["groups"], inputs.schema, None)
    sampler = approach_of(result.options["approach"])._sampler(Setting.of(inputs, players, 0))
    return game_of(inputs, players, sampler).worth(coalitions)


def test_shapley_values_match(result):
    expected = pd.read_csv(FOLDER / result.expected["shapley_file"])
    found = explain(result.model, result.X, random_state=0, **result.options)
    assert found.baseline == pytest.approx(expected.pop("none").mean(), abs=1e-5)
    if found.approach == "asymmetric":
        # shapr solves a regression; ours is the average over orders, here from shapr's v(S).
        table = pd.read_csv(FOLDER / result.expected["values_file"]).to_numpy()
        worth = {frozenset(np.flatnonzero(line[:6])): line[6:] for line in table}
        for own, name in enumerate(expected):
            earlier, other = frozenset(range(own - own % 2)), own ^ 1
            expected[name] = np.mean(
                [worth[before | {own}] - worth[before] for before in (earlier, earlier | {other})],
                axis=0,
            )
    tolerance = 1e-5 if result.expected["deterministic"] else 0.02 + found.monte_carlo_error
    np.testing.assert_array_less((found.values - expected).abs(), tolerance)


def test_the_worth_of_each_coalition_matches(result):
    table = pd.read_csv(FOLDER / result.expected["values_file"]).to_numpy()
    coalitions, expected = np.hsplit(table, [table.shape[1] - len(result.X)])
    worth = worth_of(result, coalitions.astype(bool))
    gaps = np.abs(worth.mean(axis=2) - expected)
    if result.expected["deterministic"]:
        assert gaps.max() < 1e-5
    else:
        # shapr's own v(S) is the mean of two seeds, so it is off by about half their difference.
        theirs = result.expected["values_max_abs_diff_between_seeds"] / 2
        ours = worth.std(axis=2, ddof=1) / np.sqrt(worth.shape[2])
        np.testing.assert_array_less(gaps, 0.02 + theirs + 3 * ours)
