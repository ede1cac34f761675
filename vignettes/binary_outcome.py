# %% [markdown]
# # A yes/no outcome: diabetes in NHANES
#
# Who has been told that they have diabetes? This analysis keeps the rows with gaps, tests the
# model beside logistic regression, and reads it as odds ratios and as Shapley values. The data
# are cross-sectional, so nothing here is a cause: low cholesterol, for one, can come from the
# statins that people with diabetes are given.
#
# The data are pyrulefit's extract of NHANES 2017-2018 (US National Center for Health Statistics).
# It has no survey weights; for those, see [the survey](survey.md).

# %%

from matplotlib import pyplot as plt
from sklearn.model_selection import train_test_split

import pyrulefit as prf

cohort = prf.datasets.load_nhanes().dropna(subset="diabetes")
X = cohort.drop(columns="diabetes")
y = cohort["diabetes"].eq("yes").map({True: "case", False: "control"})
X_train, X_test, y_train, y_test = train_test_split(
    X, y, train_size=3000, stratify=y, random_state=1
)
print(y_train.value_counts(), X_train.isna().sum(), sep="\n\n")

# %% [markdown]
# ## Fit
#
# Name the event, so that the direction of every odds ratio is plain.
# With `missing="impute"` each rule set gets its own imputation, so the intervals carry
# that uncertainty too.

# %%
model = prf.RuleFitClassifier(event="case", missing="impute", random_state=1)
print(model.fit(X_train, y_train).diagnostics().message)

# %% [markdown]
# ## Is it better than logistic regression?
#
# Read the differences and their intervals. If a regression with splines does as well, the data
# hold little interaction that is worth having. The calibration plot shows whether a predicted
# risk of 30% comes true in 30% of people.

# %%
comparison = prf.compare_models(model, X_train, y_train, validation=(X_test, y_test))
print(comparison)
comparison.plot_calibration()
plt.show()

# %% [markdown]
# Here the splines do as well. The mean risk is right, but a calibration slope under 1 says that the
# predictions are too extreme: in the top tenth the ensemble and the regression both predict too
# much.
#
# ## What the risk goes with
#
# Shapley values are in log odds: 0.7 doubles the odds of the average person.

# %%
e = prf.explain(model, X_train)
prf.plots.importance(e)
plt.show()

logistic = {"Logistic regression": prf.explain_linear(model, X_train, y_train)}
figure, axes = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
for ax, name in zip(axes, ["age", "bmi"], strict=True):
    prf.plots.dependence(e, name, overlay=logistic, ax=ax)
plt.show()

# %% [markdown]
# ## A short table of odds ratios
#
# The full model spreads each effect over many similar terms. `prune` finds a few that imitate
# it. The odds ratios of terms on one predictor multiply.

# %%
short = model.prune(X_train, max_terms=8)
print(f"{len(short.terms_)} terms keep {short.fit_kept_:.0%} of the variance of the log odds.")
columns = ["odds_ratio", "odds_ratio_lower", "odds_ratio_upper", "term"]
print(short.summary()[columns].round(3).to_string(index=False, max_colwidth=55))

# %% [markdown]
# ## One new person

# %%
person = X_test.dropna().iloc[[0]]
risk = model.predict_proba(person)[0, model.classes_.tolist().index(model.event_)]
lower, upper = (bound.iloc[0] for bound in model.predict_interval(person))
print(f"Risk {risk:.1%}, with a 95% credible interval of {lower:.1%} to {upper:.1%}")
prf.plots.waterfall(prf.explain(model, person), person.index[0])
plt.show()
