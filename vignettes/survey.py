# %% [markdown]
# # A weighted survey: high cholesterol in the US
#
# NHANES samples a few areas in each stratum, and oversamples some groups of people. To speak of the
# population, an analysis needs each person's weight, sampling unit and stratum. This one is done
# with them and without.
#
# The data are from NHANES 2009-2010 (US National Center for Health Statistics), as `nhanes` in
# Thomas Lumley's R package survey. `pyrulefit install-r --with r-survey` installs it.

# %%
import subprocess

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt

import pyrulefit as prf
from r_bridge import find_runtime

# These three lines only find the file in R's library. For your own survey, give its path.
r = find_runtime()
where = 'cat(system.file("data/nhanes.rda", package = "survey", mustWork = TRUE))'
path = subprocess.check_output([r.rscript, "-e", where], env=r.environment(), text=True)
data = prf.read_table(path).dropna(subset="HI_CHOL")

races = {2: "White", 1: "Hispanic", 3: "Black", 4: "Other"}
X = pd.DataFrame(
    {
        "age": data["agecat"].cat.rename_categories(["0-19", "20-39", "40-59", "60+"]),
        "sex": data["RIAGENDR"].map({1: "male", 2: "female"}),
        "race": pd.Categorical(data["race"].map(races), races.values()),
    }
)
y, weights = data["HI_CHOL"].rename("high cholesterol"), data["WTMEC2YR"]

shares = {"sample": X["race"].value_counts(), "population": weights.groupby(X["race"]).sum()}
print(pd.DataFrame(shares).transform(lambda n: n / n.sum()).round(2))
print(f"Over 240 mg/dL: {y.mean():.1%} unweighted, {np.average(y, weights=weights):.1%} weighted")

# %% [markdown]
# ## Fit with the design, and without
#
# Hispanic and Black people are half of the sample, and a quarter of the population.
# The weights undo that. The units are numbered within their strata, which is how `fit` reads them.
# To study a subpopulation, keep all rows and give the others the weight 0.

# %%
design = {"sample_weight": weights, "clusters": data["SDMVPSU"], "strata": data["SDMVSTRA"]}
question = {"exposure": "sex", "modifiers": ["age"], "random_state": 1}
weighted = prf.RuleFitClassifier(**question).fit(X, y, **design)
unweighted = prf.RuleFitClassifier(**question).fit(X, y)
print(weighted.diagnostics().message)

# %% [markdown]
# ## Men against women
#
# `contrast` averages over the rows with their weights. For the training table the model would
# remember them, but a saved model would not.

# %%
both = {
    "Weighted": prf.contrast(weighted, X, "sex", weights=weights),
    "Unweighted": prf.contrast(unweighted, X, "sex"),
}
prf.plots.forest(both)
prf.plots.forest(prf.contrast(weighted, X, "sex", by="age", weights=weights))
plt.show()

# %% [markdown]
# In the population, high cholesterol is about two percentage points rarer in men. Without the
# weights the gap seems half as large. The average also hides a reversal: young men have high
# cholesterol more often than young women, and old men much less often than old women.
#
# ## Which predictors matter
#
# Age matters most either way. The design has 31 units in 15 strata, which leaves 16 degrees of
# freedom, and unequal weights cost precision. So the unweighted fit is surer of race than the
# survey allows.

# %%
results = {}
for name, model, w in [("weighted", weighted, weights), ("unweighted", unweighted, None)]:
    e = prf.explain(model, X, sample_weight=w)
    results[name] = e.importance()[["mean_abs", "lower", "upper"]].join(e.verdict())
print(pd.concat(results).round(3))
