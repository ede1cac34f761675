"""The p-values of predictors, groups and pairs, and their adjustment for multiplicity."""
