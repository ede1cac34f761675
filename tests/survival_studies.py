"""The survival cohorts that the tests share with the audit."""

from benchmarks.studies.follow_up import PREDICTORS, linear_model, outcome_of, random_cohort, trial

__all__ = ["PREDICTORS", "linear_model", "outcome_of", "random_cohort", "trial"]
