# %% [markdown]
# # Marginal, conditional and causal Shapley values
#
# In a cohort the predictors depend on each other: older people have higher blood pressure and more
# diabetes. What a predictor is credited with then depends on the question.
#
# | Values | The question | Right when |
# |---|---|---|
# | Marginal | What does the model do with this input? | Checking or describing the model |
# | Conditional | What does learning this tell us about the prediction? | No causal order is known |
# | Causal | What does setting this do to the prediction? | The causal order is known |
#
# All three explain the *model*. None turns a prediction into an effect on the outcome.
#
# This script explains total cholesterol in NHANES 2017-2018 (US National Center for Health
# Statistics). It uses five predictors, since conditional values need a model for every subset.

# %%

import matplotlib.pyplot as plt
import pandas as pd

import pyrulefit as prf

nhanes = prf.datasets.load_nhanes().dropna().sample(2400, random_state=0)
X, y = nhanes[["age", "sex", "bmi", "sbp", "diabetes"]], nhanes["chol"]
held_out, train = X[:400], X[400:]
model = prf.RuleFitRegressor(random_state=0).fit(train, y[400:])

# %% [markdown]
# ## Does the dependence matter?
#
# A Shapley value is built from v(S), the expected prediction when only the predictors in S are
# known. The better an approach has learnt the dependence, the closer v(S) comes to the predictions
# of rows that it has not seen. `excess` is the distance from the best approach, and is real if it
# is more than about twice `excess_se`. Mild dependence, as here, can leave no clear winner.
#
# There are factors here, so the candidates are conditional inference trees and, with torch,
# `"vaeac"`. Small leaves follow the dependence closely but average over few rows.

# %%
candidates = {"marginal": "marginal", "ctree": "ctree", "larger leaves": prf.CTree(min_leaf=50)}
comparison = prf.compare_approaches(
    model, held_out, background=train, approaches=candidates, random_state=0
)
print(comparison.round(1))

# %% [markdown]
# ## Three answers
#
# The causal order is an assumption that the data cannot check. Here age and sex come first,
# then body mass, and last blood pressure and diabetes. Within each component we take the dependence
# to come from common causes.

# %%
ordering = [["age", "sex"], ["bmi"], ["sbp", "diabetes"]]
trees = prf.CTree(min_leaf=50)
approaches = {
    "marginal": "marginal",
    "conditional": trees,
    "causal": prf.Causal(ordering=ordering, confounded=True, conditional=trees),
}
explanations = {
    name: prf.explain(model, held_out, background=train, approach=approach, random_state=0)
    for name, approach in approaches.items()
}
sizes = pd.DataFrame({name: own.values.abs().mean() for name, own in explanations.items()})
print(sizes.sort_values("marginal", ascending=False).round(2))

# %%
figure, axes = plt.subplots(2, 3, figsize=(12, 7), layout="constrained")
for column, (name, explanation) in zip(axes.T, explanations.items(), strict=True):
    for ax, predictor in zip(column, ["age", "sbp"], strict=True):
        prf.plots.dependence(explanation, predictor, ax=ax)
        ax.set_title(name.capitalize())
for row in axes:
    lows, highs = zip(*(ax.get_ylim() for ax in row), strict=True)
    plt.setp(row, ylim=(min(lows), max(highs)))

# %% [markdown]
# **Marginal** values show the model's own curves: each predictor changes while the others stay as
# they are in the background, even where that makes a 20-year-old with the blood pressure of an
# 80-year-old.
#
# **Conditional** values share credit both ways. Low blood pressure suggests youth, so it takes a
# part of the low cholesterol that the model gives the young, and age takes a part of what the
# model does with blood pressure and diabetes.
#
# **Causal** values share it one way. Age still takes a part of what passes through blood pressure
# and diabetes. But setting blood pressure makes nobody younger, so it gets nothing in return. With
# `asymmetric=True`, age would take the whole of its indirect effect.
#
# The dependence in NHANES is mild, so the curves keep their shapes, and what changes is the spread
# among people of one age or blood pressure.

# %%
gaps = {
    name: (explanations[name].values - explanations["marginal"].values).abs().mean()
    for name in ("conditional", "causal")
}
print("Mean distance from the marginal values, in mg/dL:")
print(pd.DataFrame(gaps).round(2))

# %% [markdown]
# ## Intervals
#
# All three have credible intervals, since v(S) is linear in the model's coefficients. They hold
# the dependence between the predictors fixed at its estimate. So use the marginal values to judge
# whether the model relies on a predictor: a conditional interval can exclude zero for one that
# is merely related to another.

# %%
print(explanations["conditional"].importance().round(2))

# %% [markdown]
# ## Groups
#
# Dependence within a group does not have to be shared out, so groups of related predictors
# usually bring the approaches closer, and there are far fewer coalitions. `groups=3` finds three
# clusters; a dict would name them.

# %%
grouped = {
    name: prf.explain(model, held_out, background=train, groups=3, approach=approaches[name])
    for name in ("marginal", "conditional")
}
print(pd.DataFrame({name: own.values.abs().mean() for name, own in grouped.items()}).round(2))
