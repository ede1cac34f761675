# %% [markdown]
# # A Helius-style analysis: cholesterol by ethnic group
#
# Chapter 5 of Spadaccini (2023) models cholesterol in the multi-ethnic Helius cohort, which is not
# public. The question behind it is whether a risk factor acts differently in one group than in
# another. Here it is asked of the four largest groups in NHANES 2017-2018 (US National Center for
# Health Statistics).
#
# Three standard normal columns are added, so that part of the answer is known. One stays noise.
# As in the thesis, one adds x²/8 to the standardised outcome of everyone. The third adds x/3, but
# in only one group.

# %%
import numpy as np
from matplotlib import pyplot as plt

import pyrulefit as prf

SPECIAL = "Non-Hispanic Black"

cohort = prf.datasets.load_nhanes().dropna()
cohort = cohort[~cohort["eth"].str.startswith("Other")]
cohort["eth"] = cohort["eth"].cat.remove_unused_categories()
added = ["noise", "shared", "special"]
cohort[added] = np.random.default_rng(1).standard_normal((len(cohort), 3))
cohort.attrs["labels"]["chol"] = "Cholesterol (SD)"

X, chol = cohort[["eth", "age", "sex", "bmi", "sbp", "diabetes", *added]], cohort["chol"]
planted = X["shared"] ** 2 / 8 + X["special"] / 3 * (X["eth"] == SPECIAL)
y = ((chol - chol.mean()) / chol.std() + planted).rename("chol")
print(X["eth"].value_counts().to_string())

# %% [markdown]
# ## One model for all groups
#
# With `modifiers=` and no exposure, each predictor's curve may differ between the groups. A group's
# departure from the shared curve is shrunk, so a small group borrows from the others. Four rule
# sets keep this page quick. For a paper, leave `n_rule_sets` at its default.

# %%
model = prf.RuleFitRegressor(modifiers=["eth"], n_rule_sets=4, random_state=1).fit(X, y)
print(model.diagnostics().message)

# %% [markdown]
# ## What matters in each group?
#
# An importance compares a group's rows with one another. The verdict tests each predictor on each
# group's rows, with a family-wise error of 5% over the whole table. `noise` should matter nowhere,
# and `special` only in one group.

# %%
e = prf.explain(model, X)
verdict = e.verdict(by="eth")
sizes = e.importance(by="eth")["mean_abs"].map("{:.2f}".format)
marked = sizes + verdict["matters"].map({True: " *", False: "  "})
print(marked.unstack("eth").to_string(), "\n* matters in that group")

# %% [markdown]
# ## Where do the groups differ?
#
# A star in one group and none in another is no evidence of a difference, since the groups differ in
# size. The column `differs` tests each group's curve against that of the others together. So one
# deviant group can make another differ from the rest too.

# %%
print(verdict.loc[verdict["differs"], ["difference_evidence"]].to_string())

# %% [markdown]
# `contrast` gives the size. One unit of `special` truly adds 0.33 in one group, and 0 elsewhere.

# %%
print(prf.contrast(model, X, "special", values=[0, 1], by="eth"))

# %% [markdown]
# ## The curves
#
# Each panel covers only its own group's range. As in the thesis's Figure 5.1, least squares is
# drawn over the ensemble. It has one straight line for all groups, so it misses the hump in age,
# the parabola and the slope of one group.

# %%
overlay = {"Least squares": prf.explain_linear(model, X, y)}
for name in "age", "shared", "special":
    prf.plots.dependence(e, name, by="eth", overlay=overlay, labels=X.attrs["labels"])
    plt.show()

# %% [markdown]
# ## The paper
#
# [The report](../report.md#results-by-group) has Table 1 by group, these results with their
# intervals, and the Methods. From a file, it is one command:
#
# ```sh
# pyrulefit report cohort.csv --outcome chol --by eth -o cholesterol.docx
# ```
#
# In Python, it is `prf.write_report(model, X, y, "cholesterol.docx")`.
