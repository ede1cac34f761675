# %% [markdown]
# # Your own data
#
# Copy this file, fill in the settings, and run it as a script or as a notebook. It reads your
# file, fits the default model, validates it, and writes a report and the model.
# As it stands it analyses 1,000 rows of NHANES 2017-2018 (US National Center for Health
# Statistics). For other outcomes and designs, see [Choosing a model](../choosing.md).

# %%
import tempfile
from pathlib import Path
from typing import Any

from matplotlib import pyplot as plt

import pyrulefit as prf

# %% [markdown]
# ## Settings

# %%
DATA: str | None = None  # Such as "cohort.sav": CSV, TSV, Excel, SPSS, Stata, SAS or Parquet.
OUTCOME = "chol"
EVENT: Any = None  # For a yes/no outcome, the value whose odds to model, such as "case" or 1.
EXPOSURE: str | None = None  # The predictor that the study is about, if there is one.
VALIDATION: Any = "auto"  # Or a number of folds, or a share of the rows to hold out.
FOLDER: str | None = None  # Such as "results". By default a new temporary folder.
READING: dict[str, Any] = {
    "exclude": [],  # Identifiers, dates, and whatever follows from the outcome.
    "categorical": [],  # Columns whose numbers are codes for groups.
    "ordered": {},  # Such as {"pain": ["none", "mild", "severe"]}.
    "missing_codes": [],  # Such as [-9], or {"weight": [999]}.
}
LABELS: dict[str, str] = {}  # Such as {"sbp": "Systolic blood pressure (mmHg)"}.

# %% [markdown]
# ## Read and check
#
# Look before you fit. Is each code for a group a category? Is any minimum or maximum a code for
# a gap, such as -9 or 999?

# %%
cohort = prf.datasets.load_nhanes()[:1000] if DATA is None else prf.read_table(DATA, **READING)
cohort.attrs["labels"] |= LABELS
if OUTCOME not in cohort:
    raise ValueError(f"Set OUTCOME to one of {list(cohort)}.")
X, y = cohort.drop(columns=OUTCOME), cohort[OUTCOME]
if y.nunique() == 2 and EVENT is None:
    raise ValueError(f"The outcome is yes/no. Set EVENT to one of {y.dropna().unique().tolist()}.")

overview = cohort.dtypes.to_frame("type").assign(gaps=cohort.isna().sum(), values=cohort.nunique())
print(overview.assign(min=cohort.min(numeric_only=True), max=cohort.max(numeric_only=True)))

# %% [markdown]
# ## Fit and validate
#
# Gaps in predictors are imputed, and rows without an outcome are left out. The model is saved
# at once: `prf.load` brings it back, and then needs no R to predict or explain. The default
# validation fits it five more times. For a large table, `n_jobs=-1` uses all cores.

# %%
folder = Path(FOLDER or tempfile.mkdtemp(prefix="pyrulefit-"))
folder.mkdir(parents=True, exist_ok=True)

model = prf.RuleFitRegressor() if EVENT is None else prf.RuleFitClassifier(event=EVENT)
model.set_params(missing="impute", exposure=EXPOSURE, random_state=1)
model.fit(X, y).save(folder / "model.rulefit")
print(model.diagnostics().message)

comparison = prf.compare_models(model, X, y, validation=VALIDATION)
print(comparison)

# %% [markdown]
# ## Explain
#
# Shapley values describe the model's predictions. They are not causal effects.

# %%
e = prf.explain(model, X)
importance = e.importance().join(e.verdict()).sort_values("mean_abs", ascending=False)
print(importance.round(3).to_string())
prf.plots.importance(e, labels=cohort.attrs["labels"])
prf.plots.dependence(e, importance.index[0], labels=cohort.attrs["labels"])
plt.show()

# %% [markdown]
# ## Report
#
# The report shows one participant's values. `person=None` leaves them out.

# %%
prf.write_report(model, X, y, folder / "report.html", validation=comparison)
print(f"The report and the model are in {folder}")
