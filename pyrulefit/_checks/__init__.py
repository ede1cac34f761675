"""Checks of the training data, the design, the model's assumptions and new rows."""
