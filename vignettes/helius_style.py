# %% [markdown]
# # A Helius-style analysis of cholesterol
#
# Chapter 5 of Spadaccini (2023) models cholesterol in the Helius cohort, which is not public.
# This is the same experiment on NHANES 2017-2018 (US National Center for Health Statistics).
# Five standard normal columns are added. Four stay noise, and the fifth adds x²/8 to the
# standardised outcome. A good analysis finds that parabola and age's curve, which least squares
# cannot, and finds nothing in the noise.

# %%

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt

import pyrulefit as prf

N_TRAIN = 2000
NOISE = ["noise1", "noise2", "noise3", "noise4"]

generator = np.random.default_rng(1)
cohort = prf.datasets.load_nhanes().dropna().sample(frac=1, random_state=1)
cohort[[*NOISE, "artificial"]] = generator.standard_normal((len(cohort), 5))
cohort.attrs["labels"]["chol"] = "Cholesterol (SD)"

chol = cohort["chol"]
X = cohort.drop(columns="chol")
y = ((chol - chol.mean()) / chol.std() + X["artificial"] ** 2 / 8).rename("chol")
X_train, y_train, X_test, y_test = X[:N_TRAIN], y[:N_TRAIN], X[N_TRAIN:], y[N_TRAIN:]

# %% [markdown]
# ## Fit and test
#
# The thesis fits an informative horseshoe to one set of rules. Here it is the default model,
# which pools several. On Helius, the test R² was 0.119 against 0.090 for least squares.

# %%
model = prf.RuleFitRegressor(random_state=1)
print(model.fit(X_train, y_train).diagnostics().message)
comparison = prf.compare_models(model, X_train, y_train, validation=(X_test, y_test))
print(comparison)

# %% [markdown]
# ## Which predictors matter?
#
# This is the thesis's Figure 5.2. [The verdict](../intervals.md#the-verdict) says which predictors
# matter, allowing for their number. No noise column should.

# %%
e = prf.explain(model, X_train)
verdict = e.verdict()
table = e.importance()[["mean_abs", "lower", "upper", "share_significant"]].join(verdict)
print(table.sort_values("mean_abs", ascending=False).round(3).to_string())
prf.plots.importance(e, labels=X.attrs["labels"])
plt.show()

# %% [markdown]
# ## The shapes
#
# As in the thesis's Figure 5.1, the Shapley values of least squares are drawn over ours. The
# artificial column's true Shapley value is known: x²/8, less its mean. Age has no known truth, so
# a regression spline is the second opinion.

# %%
ols = prf.explain_linear(model, X_train, y_train)
splines = prf.explain_linear(model, X_train, y_train, splines=True)
parabola = X_train[["artificial"]] ** 2 / 8
truth = parabola - parabola.mean()
second_opinions = {"artificial": {"Truth": truth}, "age": {"Splines": splines}}

figure, axes = plt.subplots(2, 2, figsize=(11, 8), layout="constrained")
for ax, name in zip(axes.flat, ["age", "artificial", "sbp", "noise1"], strict=True):
    overlay = {"OLS": ols, **second_opinions.get(name, {})}
    prf.plots.dependence(e, name, overlay=overlay, labels=X.attrs["labels"], ax=ax)
plt.show()

# %% [markdown]
# ## The results in figures
#
# Shrinkage flattens a weak effect, so the fitted coefficient of x² can fall short of 1/8.

# %%
fitted, true = e.values["artificial"], truth["artificial"]
lower, upper = (bounds["artificial"] for bounds in e.interval())
by_age = e.values["age"].groupby(X_train["age"]).mean()
results = {
    "Test R², rule ensemble": comparison.scores.at[("r2", "rule ensemble"), "estimate"],
    "Test R², least squares": comparison.scores.at[("r2", "linear"), "estimate"],
    "Noise columns that matter": verdict.loc[NOISE, "matters"].sum(),
    "Artificial: coefficient of x² (truth 0.125)": np.polyfit(X_train["artificial"], fitted, 2)[0],
    "Artificial: correlation with the truth": fitted.corr(true),
    "Artificial: share of intervals that hold the truth": true.between(lower, upper).mean(),
    "Age: peak (years)": by_age.idxmax(),
    "Age: rise from the youngest to the peak (SD)": by_age.max() - by_age.iloc[0],
    "Age: fall from the peak to the oldest (SD)": by_age.max() - by_age.iloc[-1],
    "Age: correlation with the spline": e.values["age"].corr(splines.values["age"]),
}
print(pd.Series(results).to_string(float_format="{:.3g}".format))
