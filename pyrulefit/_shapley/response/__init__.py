"""Shapley values of a rule ensemble's mean response, which is not linear in its terms."""
