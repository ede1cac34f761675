# %% [markdown]
# # Reproducing chapter 4 of the thesis
#
# Spadaccini (2023) compares rule ensembles on two simulated data sets, D1 and D2. This script
# refits every cell of Tables 4.1 and 4.2 on the same rows and rules, and then compares Shapley
# values with Friedman and Popescu's importances.
#
# `python vignettes/thesis.py` takes about 20 minutes on one core, and needs the `xgboost` package.
# With `PYRULEFIT_QUICK=1` it takes seconds, but uses so few rules and sweeps that its figures are
# not the thesis's.

# %%
import os
import warnings
from functools import cache

import numpy as np
import pandas as pd
import xgboost
from matplotlib import pyplot as plt
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning

import pyrulefit as prf

QUICK = os.environ.get("PYRULEFIT_QUICK") == "1"
load_thesis = cache(prf.datasets.load_thesis)
DATA_SETS = ("d1", "d2")
SEED = 42
CHAIN = {"chains": 1, "warmup": 20 if QUICK else 250, "draws": 40 if QUICK else 1000}

# %% [markdown]
# ## The models
#
# All rule ensembles share one list of rules, from `pre` and `horserule`. Linear terms are clipped
# at 5% in each tail, as in the thesis's code; its text says 2.5%. The error is the mean squared
# error on 10,000 new rows, in units of the training outcome's variance.


# %%
def fit_rule_ensemble(name: str, shrinkage: object) -> prf.RuleFitRegressor:
    data = load_thesis(name)
    model = prf.RuleFitRegressor(
        rules=prf.GivenRules(data.rules[:: 50 if QUICK else 1]),
        shrinkage=shrinkage,
        winsorize=0.05,
        random_state=SEED,
        verbose=False,
    )
    with warnings.catch_warnings():
        # One short chain is enough for a posterior mean, though not for final intervals.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return model.fit(data.X_train, data.y_train)


def scaled_error(name: str, model: prf.RuleFitRegressor) -> float:
    data = load_thesis(name)
    return float(np.mean((model.predict(data.X_test) - data.y_test) ** 2) / data.y_train.var())


def lasso_error(name: str) -> float:
    return scaled_error(name, fit_rule_ensemble(name, prf.Lasso()))


def horserule_error(name: str, mu: float, eta: float) -> float:
    return scaled_error(name, fit_rule_ensemble(name, prf.Horseshoe(mu=mu, eta=eta, **CHAIN)))


def informative_error(name: str, n_sources: int, mu: float | None, eta: float | None) -> float:
    shrinkage = prf.InformativeHorseshoe(
        codata=("kind", "depth", "support")[:n_sources],
        mu=mu,
        eta=eta,
        center=mu is not None,  # The thesis centres only with the structured penalty.
        method="variational",
        max_iter=3 if QUICK else 100,  # Enough for all but D2 with mu 2, which needs 200.
        tol=0,
        draws=10,
        chains=1,
    )
    return scaled_error(name, fit_rule_ensemble(name, shrinkage))


# %% [markdown]
# The baselines get the defaults of R's `randomForest` and `xgboost`, with trees of depth 3 for
# XGBoost. The thesis does not give its number of boosting rounds, so cross-validation on the
# training rows chooses it.


# %%
def forest_error(name: str) -> float:
    data = load_thesis(name)
    forest = RandomForestRegressor(
        5 if QUICK else 500, max_features=1 / 3, min_samples_split=6, random_state=SEED
    )
    return scaled_error(name, forest.fit(data.X_train, data.y_train))


def boosting_error(name: str) -> float:
    data = load_thesis(name)
    settings = {"max_depth": 3, "tree_method": "exact", "nthread": 1}
    rows = xgboost.DMatrix(data.X_train, data.y_train)
    errors = xgboost.cv(settings, rows, 3 if QUICK else 100, nfold=5, seed=SEED)["test-rmse-mean"]
    booster = xgboost.XGBRegressor(n_estimators=errors.argmin() + 1, **settings)
    return scaled_error(name, booster.fit(data.X_train, data.y_train))


# %% [markdown]
# ## Table 4.1: the models side by side

# %%
PRINTED_4_1 = {
    "Random forest": (forest_error, (), 0.358, 0.397),
    "XGBoost": (boosting_error, (), 0.270, 0.269),
    "RuleFit": (lasso_error, (), 0.242, 0.253),
    "HorseRule, mu 1, eta 2": (horserule_error, (1, 2), 0.225, 0.224),
    "HorseRule, mu 0.5, eta 2": (horserule_error, (0.5, 2), 0.225, 0.224),
    "HorseRule, mu 2, eta 2": (horserule_error, (2, 2), 0.230, 0.225),
    "HorseRule, mu 1, eta 1": (horserule_error, (1, 1), 0.227, 0.228),
    "HorseRule, mu 1, eta 4": (horserule_error, (1, 4), 0.232, 0.220),
    "Informative, 1 source": (informative_error, (1, None, None), 0.234, 0.244),
    "Informative, 2 sources": (informative_error, (2, None, None), 0.233, 0.244),
    "Informative, 3 sources": (informative_error, (3, None, None), 0.232, 0.244),
}


def beside_the_thesis(printed: dict) -> pd.DataFrame:
    rows = {}
    for label, (error, arguments, *figures) in printed.items():
        rows[label] = {}
        for name, figure in zip(DATA_SETS, figures, strict=True):
            ours = error(name, *arguments)
            cells = {"ours": ours, "thesis": figure, "gap": ours - figure}
            rows[label] |= {(name.upper(), column): value for column, value in cells.items()}
    return pd.DataFrame(rows).T


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.to_string(float_format='{:.4f}'.format)}", flush=True)


show("Table 4.1: test error", beside_the_thesis(PRINTED_4_1))

# %% [markdown]
# pyrulefit's default model, which grows its own rules, is not in the thesis. It has no quick
# setting.

# %%
for name in DATA_SETS:
    data = load_thesis(name)
    default = prf.RuleFitRegressor(random_state=SEED, verbose=False).fit(data.X_train, data.y_train)
    print(f"The default's test error on {name.upper()}: {scaled_error(name, default):.4f}")

# %% [markdown]
# ## Table 4.2: the informative horseshoe with the structured penalty
#
# The three cells for D2 with mu 2 come out 0.005 too low, because they have not settled by sweep
# 100. With `max_iter=200` they are 0.254.

# %%
# For each (mu, eta): D1 with 1, 2 and 3 sources of co-data, and then D2.
FIGURES_4_2 = {
    (1, 2): (0.239, 0.240, 0.238, 0.235, 0.234, 0.234),
    (0.5, 2): (0.238, 0.236, 0.236, 0.230, 0.230, 0.229),
    (2, 2): (0.253, 0.252, 0.252, 0.253, 0.253, 0.253),
    (1, 1): (0.239, 0.239, 0.237, 0.235, 0.234, 0.234),
    (1, 4): (0.257, 0.257, 0.257, 0.244, 0.244, 0.244),
}
PRINTED_4_2 = {
    f"mu {mu}, eta {eta}, sources {n}": (informative_error, (n, mu, eta), *figures[n - 1 :: 3])
    for n in (1, 2, 3)
    for (mu, eta), figures in FIGURES_4_2.items()
}
show("Table 4.2: test error", beside_the_thesis(PRINTED_4_2))

# %% [markdown]
# ## Local importances against the true contributions
#
# The thesis explains the informative horseshoe with one source of co-data, fitted by its Gibbs
# sampler. Where two predictors act together, their values are added and compared with their
# joint contribution. The error is the root mean square over the training rows and the true
# components, in the outcome's units. Friedman and Popescu's original measure has no sign, so it
# is also compared with the size of the truth, which is the fairer test.


# %%
def by_component(values: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({name: values[name.split(":")].sum(axis=1) for name in truth})


def rms(errors: pd.DataFrame) -> float:
    return float(np.sqrt(np.mean(errors.to_numpy() ** 2)))


def local_errors(name: str) -> pd.DataFrame:
    data = load_thesis(name)
    truth = data.truth.contributions(data.X_train)
    comparisons = {
        "Shapley": (explanations[name].values, truth),
        "Friedman-Popescu": (originals[name].local, truth),
        "Friedman-Popescu, against the size": (originals[name].local, truth.abs()),
        "Friedman-Popescu, signed": (originals[name].signed, truth),
    }
    errors = {
        measure: {
            "active": rms(by_component(values, truth) - target),
            "noise": rms(values.drop(columns=data.truth.active)),
        }
        for measure, (values, target) in comparisons.items()
    }
    return pd.DataFrame(errors).T


explanations, originals = {}, {}
for name in DATA_SETS:
    model = fit_rule_ensemble(name, prf.InformativeHorseshoe(center=False, **CHAIN))
    explanations[name] = prf.explain(model, load_thesis(name).X_train)
    originals[name] = prf.friedman_popescu(model, load_thesis(name).X_train)

show(
    "RMSE of local importances",
    pd.concat({name.upper(): local_errors(name) for name in DATA_SETS}, axis=1),
)

# %% [markdown]
# ## Global importances against the thesis's target
#
# The target is the mean size of a predictor's true contribution (section 4.1). D1 depends on the
# first five predictors and D2 on the first seven.

# %%
for name in DATA_SETS:
    data, shapley = load_thesis(name), explanations[name].importance()
    measures = {
        "target": data.truth.target_importance(data.X_train),
        "Shapley": shapley["mean_abs"],
        "CI distance": shapley["ci_distance"],
        "Friedman-Popescu": originals[name].importance,
        "share significant": shapley["share_significant"],
    }
    first_ten = data.X_train.columns[:10]
    show(f"Global importances on {name.upper()}", pd.DataFrame(measures).loc[first_ten])

# %% [markdown]
# ## The same comparisons as figures
#
# These are Figures 4.6 to 4.8, on D2. The signed measure gives a predictor an equal share of each
# of its rules, whatever it adds to them, and the original measure adds up terms that cancel.

# %%
d2, e, original = load_thesis("d2"), explanations["d2"], originals["d2"]
rivals = {"Friedman-Popescu": original.local, "Friedman-Popescu, signed": original.signed}
prf.plots.against_truth(e, d2.truth, others=rivals)
plt.show()

# %%
target = d2.truth.target_importance(d2.X_train)
prf.plots.importance_measures(e, {"Friedman-Popescu": original.importance, "Target": target})
plt.show()
