"""Tests of whether a predictor, a group or a pair matters, whose error rates can be derived."""
