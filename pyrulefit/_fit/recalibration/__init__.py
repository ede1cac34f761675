"""Updating a fitted model's level, and perhaps its slope, on new rows."""
